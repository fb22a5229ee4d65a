// Updates the page in place. An element that is replaced or moved loses the focus, a selection and a click in progress.

// patchChildren makes a parent's children look like the wanted nodes. It reuses a child that has the same tag and
// data-key as a wanted node, and takes children that are alike in their order.
export function patchChildren(parent, wanted) {
  const unused = Map.groupBy(parent.childNodes, identity);
  const children = wanted.map((node) => {
    const old = unused.get(identity(node))?.shift();
    return old ? patch(old, node) : node;
  });
  for (const node of [...unused.values()].flat()) node.remove();
  arrange(parent, children);
}

const identity = (node) => `${node.nodeName} ${node.dataset?.key ?? ""}`;

function patch(old, wanted) {
  if (old instanceof Text) {
    patchText(old, wanted.data);
  } else {
    patchAttributes(old, wanted);
    old.onclick = wanted.onclick;
    patchChildren(old, [...wanted.childNodes]);
  }
  return old;
}

// patchText replaces only what lies between the common start and the common end, so a selection in those stays.
function patchText(node, text) {
  const old = node.data;
  if (old === text) return;
  const shorter = Math.min(old.length, text.length);
  let start = 0;
  while (start < shorter && old[start] === text[start]) start++;
  let end = 0;
  while (start + end < shorter && old.at(-1 - end) === text.at(-1 - end)) end++;
  node.replaceData(start, old.length - start - end, text.slice(start, text.length - end));
}

function patchAttributes(old, wanted) {
  for (const name of old.getAttributeNames()) {
    if (!wanted.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (old.getAttribute(name) === value) continue;
    // The content security policy forbids setting a style as an attribute.
    if (name === "style") old.style.cssText = value;
    else old.setAttribute(name, value);
  }
}

// arrange puts the children in order. One that is in use stays where it is, and the others move around it.
function arrange(parent, children) {
  let next = parent.firstChild;
  for (const child of children) {
    if (child !== next && child.parentNode === parent && inUse(child)) {
      while (next !== child) {
        const passed = next;
        next = next.nextSibling;
        passed.remove();
      }
    }
    if (child === next) next = next.nextSibling;
    else parent.insertBefore(child, next);
  }
}

const inUse = (node) => node.contains(document.activeElement) || getSelection().containsNode(node, true);
