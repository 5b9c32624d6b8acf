/* Puts a link-health badge beside each link of this page that the checker knows.
   <script async src="https://links.portal.example/badges.js" data-links="a.download" data-record="id"></script> */
(() => {
  "use strict";
  const script = document.currentScript;
  const { links = "a[href]", record, source, lang } = script.dataset;
  const MOST_URLS = 300;
  const LONGEST_URL = 8000;
  const LOOKS = {
    healthy: ["\u2713", "#1f6b4a", "#e6f3ec"],
    broken: ["\u2715", "#a32e27", "#fbeae8"],
    restricted: ["\u25cb", "#6b500f", "#f8f0dc"],
    unverifiable: ["\u2013", "#474f87", "#ecedf7"],
    unchecked: ["\u00b7", "#525f63", "#eceff0"],
  };
  const BADGE = ".linkhealth-badge";
  const answers = new Map(); // by language and URL: a badge, or null if there is none or we are still waiting

  const pageLanguage = () => lang || document.documentElement.lang;
  const keyOf = (url, language = pageLanguage()) => `${language} ${url}`;
  const anchors = () => [...document.querySelectorAll(links)].filter((anchor) => !anchor.closest(BADGE));

  // As the page has it, where possible: in a page that is not UTF-8, browsers encode a query differently.
  const urlOf = (anchor) => {
    const written = (anchor.getAttribute("href") || "").trim();
    const url = /^(https?|ftp):/i.test(written) ? written : String(anchor.href);
    return /^(https?|ftp):/i.test(url) && !written.startsWith("#") && url.length <= LONGEST_URL ? url : null;
  };

  const phrase = ({ text, href }) => {
    if (!href) return text;
    const link = Object.assign(document.createElement("a"), { href, textContent: text, rel: "nofollow noreferrer" });
    link.style.cssText = "display:inline;color:inherit;font:inherit;text-decoration:underline";
    return link;
  };

  const element = (badge) => {
    const [shape, ink, paper] = LOOKS[badge.health];
    const glyph = Object.assign(document.createElement("span"), { textContent: `${shape} ` });
    glyph.setAttribute("aria-hidden", "true");
    const span = Object.assign(document.createElement("span"), { title: badge.title, lang: badge.lang });
    span.className = BADGE.slice(1);
    span.dataset.health = badge.health;
    span.append(glyph, ...badge.phrases.flatMap((each) => ["; ", phrase(each)]).slice(1));
    span.style.cssText = `display:inline-block;box-sizing:border-box;max-width:calc(100% - .5em);margin-left:.5em;
      padding:.1em .6em;border-radius:.8em;white-space:normal;overflow-wrap:anywhere;font:500 12px/1.5 sans-serif;
      color:${ink};background:${paper}`;
    return span;
  };

  const ask = async (urls, language) => {
    urls.forEach((url) => answers.set(keyOf(url, language), null));
    const body = JSON.stringify({ urls, record, source, lang: language });
    const options = { method: "POST", body, credentials: "omit", referrerPolicy: "no-referrer" };
    const answer = await fetch(new URL("badges.json", script.src), options);
    if (answer.ok) (await answer.json()).forEach((badge, n) => answers.set(keyOf(urls[n], language), badge));
  };

  // A badge and its link know each other by properties. Copies, as `innerHTML +=` makes, lack them and are removed.
  const draw = () => {
    for (const span of document.querySelectorAll(BADGE)) if (!span.linkhealthIsCurrent?.()) span.remove();
    for (const anchor of anchors()) {
      const key = keyOf(urlOf(anchor));
      if (anchor.linkhealthBadge?.isConnected || !answers.get(key)) continue;
      const span = element(answers.get(key));
      span.linkhealthIsCurrent = () => anchor.isConnected && keyOf(urlOf(anchor)) === key;
      anchor.linkhealthBadge = span;
      anchor.after(span);
    }
  };

  const update = async () => {
    const onPage = new Set(anchors().map(urlOf));
    const unknown = [...onPage].filter((url) => url && !answers.has(keyOf(url)));
    const asked = [];
    while (unknown.length) asked.push(ask(unknown.splice(0, MOST_URLS), pageLanguage()));
    await Promise.allSettled(asked); // if the checker is down, the page is simply without badges
    draw();
  };

  // Catalogues such as GeoNetwork draw their links later, and again for each record.
  const start = () => {
    let waiting = null;
    const soon = () => (waiting ??= setTimeout(() => ((waiting = null), update()), 300));
    const changes = { subtree: true, childList: true, attributeFilter: ["href", "lang"] };
    new MutationObserver(soon).observe(document.documentElement, changes);
    update();
  };
  if (document.readyState === "loading") document.addEventListener("DOMContentLoaded", start);
  else start();
})();
