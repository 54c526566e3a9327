"use strict";(self.rspackChunkcanvasdag=self.rspackChunkcanvasdag||[]).push([[700],{646(e,a,t){var n=t(601),r=t.n(n),o=t(314),i=(t.n(o))()(r());i.push([e.id,`/* The kernel draws in light colours, which a dark theme turns over, as in the widget. */
[data-jp-theme-light='false'] :is(.canvasdag-badge, .canvasdag-viewport svg) {
  filter: invert(0.93) hue-rotate(180deg) saturate(1.3) brightness(1.1);
}

.canvasdag-badge {
  display: inline-flex;
  align-items: center;
  gap: 4px;
  box-sizing: border-box;
  padding: 0 6px;
  border: 1px solid;
  border-radius: 9px;
  font: 11px/16px var(--jp-ui-font-family);
  white-space: nowrap;
}
.canvasdag-badge svg {
  flex: none;
  width: 9px;
  height: 9px;
}
.canvasdag-badge:is([data-state='pending'], [data-state='unrun']) {
  border-style: dashed;
}
.canvasdag-badge[data-state='unrun'] {
  border-color: #b8bec8;
  color: #6b7280;
}
.canvasdag-badge[data-state='edited'] {
  border-color: #d99a1e;
  background: #fdeec8;
  color: #855400;
}

/* In the gutter, under the prompt. */
.jp-Cell:has(> .canvasdag-mark) {
  position: relative;
}
.canvasdag-mark {
  position: absolute;
  top: calc(var(--jp-cell-padding) + 27px);
  right: calc(
    100% - var(--jp-cell-padding) - var(--jp-cell-collapser-width) - var(--jp-cell-prompt-width) +
      3px
  );
  gap: 3px;
  padding: 0 4px;
  font-size: 10px;
  line-height: 14px;
  cursor: default;
  user-select: none;
}
.jp-Cell:has(.jp-InputPlaceholder) > .canvasdag-mark {
  display: none;
}
@media print, (width <= 760px) {
  .canvasdag-mark {
    top: var(--jp-cell-padding);
    right: var(--jp-cell-padding);
  }
}
.canvasdag-mod-behind:has(> .canvasdag-mark) .jp-OutputArea {
  filter: grayscale(1);
  opacity: 0.4;
}

.canvasdag-side {
  display: flex;
  flex-direction: column;
  background: var(--jp-layout-color1);
  color: var(--jp-ui-font-color1);
  font: var(--jp-ui-font-size1) / 1.4 var(--jp-ui-font-family);
}
/* JupyterLab's side bar grows to fit. Notebook's would cut the panel off. */
.jp-LabShell #canvasdag-panel {
  min-width: 340px;
}
.canvasdag-side > * {
  flex: none;
}
.canvasdag-side > .jp-Toolbar {
  box-shadow: none;
}
.canvasdag-side-header {
  display: flex;
  align-items: baseline;
  gap: 8px;
  padding: 8px 12px;
  border-bottom: var(--jp-border-width) solid var(--jp-border-color2);
}
.canvasdag-side-title {
  margin: 0;
  font-size: var(--jp-ui-font-size0);
  font-weight: 600;
  letter-spacing: 1px;
  text-transform: uppercase;
}
.canvasdag-side-file {
  overflow: hidden;
  color: var(--jp-ui-font-color2);
  font-size: 12px;
  text-overflow: ellipsis;
  white-space: nowrap;
}
.canvasdag-side > .canvasdag-side-body {
  display: flex;
  flex: 1;
  flex-direction: column;
  min-height: 0;
}
.canvasdag-side-notice {
  margin: 48px 24px;
  color: var(--jp-ui-font-color2);
  line-height: 1.7;
  text-align: center;
}
.canvasdag-side:not(.canvasdag-mod-empty) .canvasdag-side-notice,
.canvasdag-mod-empty .canvasdag-side-body > :not(.canvasdag-side-notice) {
  display: none;
}
.canvasdag-side .canvasdag-side-code {
  padding: 0 3px;
  border-radius: 3px;
  background: var(--jp-layout-color2);
  font-size: 0.95em;
  line-height: inherit;
}

.canvasdag-viewport {
  position: relative;
  flex: 1;
  min-height: 200px;
  overflow: hidden;
  background: radial-gradient(var(--jp-border-color2) 1px, transparent 1px) 0 0 / 18px 18px;
  cursor: grab;
  touch-action: none;
  user-select: none;
}
.canvasdag-viewport svg {
  position: absolute;
  width: 100%;
  height: 100%;
}
.canvasdag-viewport [data-node] {
  cursor: pointer;
}
.canvasdag-viewport [data-decoration] rect {
  fill: none;
  stroke: #6d4aff;
  stroke-width: 2.5px;
  vector-effect: non-scaling-stroke;
}
.canvasdag-viewport [data-decoration='chosen'] rect {
  stroke-width: 1px;
}
.canvasdag-viewport [data-decoration='edited'] {
  color: #855400;
}
.canvasdag-viewport [data-decoration] circle {
  fill: #fdeec8;
  stroke: #d99a1e;
}

/* Its height is fixed, so that the graph does not move between the clicks of a double click. */
.canvasdag-side-details {
  flex: none;
  height: 84px;
  padding: 8px 12px;
  overflow: auto;
  border-top: var(--jp-border-width) solid var(--jp-border-color2);
  font-size: 12px;
  overflow-wrap: anywhere;
  user-select: text;
}
.canvasdag-side-heading {
  display: flex;
  flex-wrap: wrap;
  align-items: center;
  gap: 2px 8px;
  margin-bottom: 4px;
}
.canvasdag-side-name {
  font-size: var(--jp-ui-font-size1);
}
.canvasdag-side-line {
  color: var(--jp-ui-font-color2);
}
.canvasdag-side-legend {
  display: flex;
  flex-wrap: wrap;
  gap: 4px;
  padding: 8px;
  border-top: var(--jp-border-width) solid var(--jp-border-color2);
}
.canvasdag-side-legend .canvasdag-badge {
  padding: 0 5px;
  font-size: 10px;
}
`,""]),t.d(a,{},{A:i})},314(e){e.exports=function(e){var a=[];return a.toString=function(){return this.map(function(a){var t="",n=void 0!==a[5];return a[4]&&(t+="@supports (".concat(a[4],") {")),a[2]&&(t+="@media ".concat(a[2]," {")),n&&(t+="@layer".concat(a[5].length>0?" ".concat(a[5]):""," {")),t+=e(a),n&&(t+="}"),a[2]&&(t+="}"),a[4]&&(t+="}"),t}).join("")},a.i=function(e,t,n,r,o){"string"==typeof e&&(e=[[null,e,void 0]]);var i={};if(n)for(var s=0;s<this.length;s++){var d=this[s][0];null!=d&&(i[d]=!0)}for(var c=0;c<e.length;c++){var p=[].concat(e[c]);n&&i[p[0]]||(void 0!==o&&(void 0===p[5]||(p[1]="@layer".concat(p[5].length>0?" ".concat(p[5]):""," {").concat(p[1],"}")),p[5]=o),t&&(p[2]&&(p[1]="@media ".concat(p[2]," {").concat(p[1],"}")),p[2]=t),r&&(p[4]?(p[1]="@supports (".concat(p[4],") {").concat(p[1],"}"),p[4]=r):p[4]="".concat(r)),a.push(p))}},a}},601(e){e.exports=function(e){return e[1]}},72(e){var a=[];function t(e){for(var t=-1,n=0;n<a.length;n++)if(a[n].identifier===e){t=n;break}return t}function n(e,n){for(var r={},o=[],i=0;i<e.length;i++){var s=e[i],d=n.base?s[0]+n.base:s[0],c=r[d]||0,p="".concat(d," ").concat(c);r[d]=c+1;var l=t(p),v={css:s[1],media:s[2],sourceMap:s[3],supports:s[4],layer:s[5]};if(-1!==l)a[l].references++,a[l].updater(v);else{var g=function(e,a){var t=a.domAPI(a);return t.update(e),function(a){a?(a.css!==e.css||a.media!==e.media||a.sourceMap!==e.sourceMap||a.supports!==e.supports||a.layer!==e.layer)&&t.update(e=a):t.remove()}}(v,n);n.byIndex=i,a.splice(i,0,{identifier:p,updater:g,references:1})}o.push(p)}return o}e.exports=function(e,r){var o=n(e=e||[],r=r||{});return function(e){e=e||[];for(var i=0;i<o.length;i++){var s=t(o[i]);a[s].references--}for(var d=n(e,r),c=0;c<o.length;c++){var p=t(o[c]);0===a[p].references&&(a[p].updater(),a.splice(p,1))}o=d}}},659(e){var a={};e.exports=function(e,t){var n=function(e){if(void 0===a[e]){var t=document.querySelector(e);if(window.HTMLIFrameElement&&t instanceof window.HTMLIFrameElement)try{t=t.contentDocument.head}catch(e){t=null}a[e]=t}return a[e]}(e);if(!n)throw Error("Couldn't find a style target. This probably means that the value for the 'insert' parameter is invalid.");n.appendChild(t)}},540(e){e.exports=function(e){var a=document.createElement("style");return e.setAttributes(a,e.attributes),e.insert(a,e.options),a}},56(e,a,t){e.exports=function(e){var a=t.nc;a&&e.setAttribute("nonce",a)}},206(e){e.exports=function(e){if("u"<typeof document)return{update:function(){},remove:function(){}};var a=e.insertStyleElement(e);return{update:function(t){var n,r,o;n="",t.supports&&(n+="@supports (".concat(t.supports,") {")),t.media&&(n+="@media ".concat(t.media," {")),(r=void 0!==t.layer)&&(n+="@layer".concat(t.layer.length>0?" ".concat(t.layer):""," {")),n+=t.css,r&&(n+="}"),t.media&&(n+="}"),t.supports&&(n+="}"),(o=t.sourceMap)&&"u">typeof btoa&&(n+="\n/*# sourceMappingURL=data:application/json;base64,".concat(btoa(unescape(encodeURIComponent(JSON.stringify(o))))," */")),e.styleTagTransform(n,a,e.options)},remove:function(){var e;null===(e=a).parentNode||e.parentNode.removeChild(e)}}}},113(e){e.exports=function(e,a){if(a.styleSheet)a.styleSheet.cssText=e;else{for(;a.firstChild;)a.removeChild(a.firstChild);a.appendChild(document.createTextNode(e))}}},959(e,a,t){var n=t(72),r=t.n(n),o=t(206),i=t.n(o),s=t(659),d=t.n(s),c=t(56),p=t.n(c),l=t(540),v=t.n(l),g=t(113),u=t.n(g),f=t(646),h={};h.styleTagTransform=u(),h.setAttributes=p(),h.insert=d().bind(null,"head"),h.domAPI=i(),h.insertStyleElement=v(),r()(f.A,h),f.A&&f.A.locals&&f.A.locals}}]);