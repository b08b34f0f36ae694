// Write a document as HTML that also holds what only a browser knows: the content of shadow roots and
// frames, and which elements are hidden. Each addition stands between two marks, so that the markup alone
// can be had back. The marks are defined in rendered.py.
([frameElements, frameContents, isFrame, marks, limit]) => {
    const VOID = /^(area|base|basefont|bgsound|br|col|embed|frame|hr|img|input|keygen|link|meta|param|source|track|wbr)$/;
    const VERBATIM = /^(script|style|xmp|iframe|noembed|noframes|noscript|plaintext)$/;
    const NEVER_DRAWN = /^(head|script|style|template|link|meta|title|datalist|param|rp)$/;
    const ENTITIES = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;" };
    const SLOT = `<!--${Math.random()}-->`;
    const frames = new Map(frameElements.map((element, at) => [element, frameContents[at]]));
    // A hidden element's first text is labelled, since the reader takes in closed tabs and the like.
    let owesLabel = false;

    const escaped = (text) => text.replace(/[&<>"]/g, (character) => ENTITIES[character]);
    const attribute = (name, value) => ` ${name}="${escaped(value)}"`;
    const added = (html, within) => (within.addition || !html ? html : marks.start + html + marks.end);
    const children = (node, within) => Array.from(node.childNodes, (child) => write(child, within)).join("");

    function isHidden(element) {
        if (element.localName === "noscript") return true;
        const { display, visibility } = getComputedStyle(element);
        // A child that its host gives no slot has no style at all.
        if (display === "none" || display === "") return true;
        const isVisible = (inner) => getComputedStyle(inner).visibility === "visible";
        return visibility !== "visible" && !Array.from(element.querySelectorAll("*")).some(isVisible);
    }

    function text(node, within) {
        if (VERBATIM.test(node.parentNode.localName)) return node.data;
        if (!owesLabel || !node.data.trim()) return escaped(node.data);
        owesLabel = false;
        return added("(hidden) ", within) + escaped(node.data);
    }

    function content(element, within) {
        if (element.localName === "template") return element.innerHTML;
        if (!element.shadowRoot) return children(element, within);
        // The element's own children stand where its shadow root has its first slot.
        const [before, ...after] = children(element.shadowRoot, { ...within, addition: true }).split(SLOT);
        return added(before, within) + children(element, within) + added(after.join(""), within);
    }

    function frame(element, within) {
        if (!frames.has(element) || within.hidden || element.offsetWidth < 2 || element.offsetHeight < 2) return "";
        const names = attribute("id", element.id) + attribute("class", element.className);
        return added(`<div data-frame${names}>${frames.get(element)}</div>`, within);
    }

    function write(node, within) {
        if (node.nodeType === Node.TEXT_NODE) return text(node, within);
        if (node.nodeType !== Node.ELEMENT_NODE) return "";
        const name = node.localName;
        if (within.addition && /^(script|style|link|base)$/.test(name)) return "";
        if (within.addition && name === "slot" && node.assignedNodes().length) return SLOT;
        // A parser drops all that a frameset holds, except its frames.
        const tag = name === "frameset" ? "div" : name;
        const hides = !within.hidden && !NEVER_DRAWN.test(name) && isHidden(node);
        const inside = { ...within, hidden: within.hidden || hides || NEVER_DRAWN.test(name) };
        let start = `<${tag}`;
        for (const { name, value } of node.attributes) {
            // A frame's links are relative to its own address.
            const isRelative = isFrame && name === "href" && typeof node.href === "string";
            start += attribute(name, isRelative ? node.href : value);
        }
        if (hides && !node.hasAttribute("hidden")) start += within.addition ? " hidden" : marks.hidden;
        if (VOID.test(name)) return `${start}>${frame(node, inside)}`;
        if (hides) owesLabel = true;
        const html = `${start}>${content(node, inside)}</${tag}>`;
        if (hides) owesLabel = false;
        return html + frame(node, inside);
    }

    const html = isFrame
        ? children(document.body ?? document.documentElement, { addition: true })
        : write(document.documentElement, {});
    return html.slice(0, limit + 1).toWellFormed();
}
