import pandas as pd
import pytest


@pytest.fixture
def sales():
    return pd.DataFrame(
        {
            "city": ["Oslo", "Lima", "Oslo", "Pune", "Lima", "Oslo"],
            "kind": ["web", "web", "shop", "shop", "shop", "web"],
            "day": pd.to_datetime(
                ["2024-01-05", "2024-01-20", "2024-02-01", "2024-02-11", "2024-03-02", "2024-03-09"]
            ),
            "amount": [10, 40, 20, 5, 60, 30],
            "cost": [1.5, 2.5, 3.5, 4.5, 5.5, 6.5],
            "secret": list("uvwxyz"),
        }
    )
