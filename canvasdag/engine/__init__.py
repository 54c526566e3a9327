"""The rebuilder, the scheduler and the Canvas. No IPython and no widgets."""
