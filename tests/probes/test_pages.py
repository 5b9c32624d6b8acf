import pytest

from linkhealth.markup import parse_html
from tests.support.checking import essay, page, said
from tests.support.web import MISSING, RESET, Reply, redirect, static

SHELL = Reply('<!doctype html><title>Atlas</title><div id="root"></div><script src="/app.js"></script>')
LOGIN_BOX = '<form><input name="u"><input type="password" name="p"></form>'


def judged(url):
    return said(url, "documentation")


@pytest.mark.parametrize(
    "answer",
    [
        page("Tide tables"),
        page("Route 404 bridge survey", "Counts of traffic on the bridge."),
        page("Errata", f"{essay(1)} One file was not found in the archive. {essay(2)}"),
        page("Charts", LOGIN_BOX + essay(3)),
        page("Contact", '<form><textarea name="m"></textarea><div class="g-recaptcha"></div></form>'),
        page("Charts", head='<script src="/_Incapsula_Resource?a=1"></script>'),
        page("Charts", head='<noscript><meta http-equiv="refresh" content="0; url=/gone"></noscript>'),
        page("Live levels", head='<meta http-equiv="refresh" content="300; url=/gone">'),
        Reply('<html><frameset><frame src="/map"></frameset></html>'),
        static(b"%PDF-1.5\n\xe2\xe3"),
        page("Downloads", "Charts are below. If the file does not exist, write to us. Can't find what you need?"),
        page("Depths", "In this dataset, outliers have been removed."),
        page("Site survey: eelgrass not found", "A short report."),
        Reply("<html><title>Viewer</title><div style='display: none'><h1>Page not found</h1></div><script></script>"),
        page("Sheets - 404 - Outer isles"),
        Reply(f"<html><title>Charts</title><div>{LOGIN_BOX}</div><h1>Charts</h1>The 2024 edition."),
        Reply("<html><svg><circle r='4'/></svg>"),
        Reply(page("Tides").body, type="text/html; charset=hex"),
        SHELL,  # this host knows which of its addresses exist
    ],
)
def test_living_pages_are_ok(web, answer):
    assert judged(web.url("/docs/item", answer)) == "ok"


@pytest.mark.parametrize(
    "answer",
    [
        page("404", ""),
        page("Oops", "Sorry, the page you asked for does not exist."),
        page("Fehler", "Die gewünschte Seite wurde nicht gefunden."),
        page("Página no encontrada", ""),
        page("Страница не найдена", ""),
        page("Page not found", LOGIN_BOX),
        Reply("<html><title>Sidan kunde inte hittas på webbplatsen</title>Nej".encode("latin-1")),
        page("coast.example", "This domain may be for sale."),
        Reply("<html><body>\n</body></html>"),
        Reply("Not Found", type="text/plain"),
        page("Article not found", ""),
        page("Hmm", "The requested URL /docs/item.html was not found on this server."),
        page("Hmm", "The page you are looking for might have been removed."),
        page("Hmm", "Record with UUID 5f-3a does not exist."),
        Reply(f"<html><div class=menu>{essay(1)}</div><p>The page could not be found.<div id=footer>{essay(2)}</div>"),
        Reply("<html><nav>Home</nav><main></main>"),
    ],
)
def test_a_page_that_says_it_is_gone_is_a_soft_404(web, answer):
    assert judged(web.url("/docs/item", answer)) == "soft_404"


def test_a_soft_404_in_any_language_is_known_by_a_made_up_address(web):
    def apology(seen):
        return page("Samahani", f"Hatukupata {seen.target} kwenye tovuti hii.")

    origin = web.host({"/docs/real": page("Mawimbi", "Jedwali la mawimbi.")}, apology)
    assert judged(f"{origin}/docs/lost-2019?theme=sea&view=full") == "soft_404"
    assert judged(f"{origin}/docs/real") == "ok"


def test_the_made_up_address_is_asked_once_a_run(web, portal):
    origin = web.host({f"/docs/{n}": page(f"Sheet {n}") for n in range(6)})
    portal.load([{"url": f"{origin}/docs/{n}", "role": "documentation"} for n in range(6)])
    portal.crawl(0)
    assert sum(seen.path.startswith("/linkhealth-check-") for seen in web.log) == 1


def test_short_pages_in_one_plain_template_are_told_apart(web):
    def plain(text):
        return Reply(f"<html><title>Coast</title><div>{essay('menu')}</div><div>{text}</div>")

    origin = web.host({"/real": plain("Buoy data are published each spring.")}, plain("Hakuna kitu hapa."))
    assert [judged(f"{origin}/real"), judged(f"{origin}/lost")] == ["ok", "soft_404"]


@pytest.mark.parametrize(
    ("path", "onward", "expected"),
    [
        ("/docs/2016/report", "/", "soft_404"),
        ("/docs/report", "/en/index.html", "soft_404"),
        ("/index.php?id=7", "/", "soft_404"),
        ("/index.html", "/", "ok"),
        ("/?utm_source=catalogue", "/en/index.html", "ok"),
        ("/record/7", "/#/record/7", "ok"),
    ],
)
def test_redirects_to_the_home_page(web, path, onward, expected):
    origin = web.host(otherwise=lambda seen: redirect(onward) if seen.target == path else page("Welcome"))
    assert judged(origin + path) == expected


def test_a_short_name_may_lead_to_another_site_but_a_deep_link_may_not(web):
    home = web.host({"/": page("Marine atlas")})
    origin = web.host({"/atlas": redirect(home), "/docs/2016/report": redirect(home)})
    assert [judged(f"{origin}/atlas"), judged(f"{origin}/docs/2016/report")] == ["ok", "soft_404"]


def test_the_page_that_a_host_sends_strays_to_is_not_its_own_soft_404(web):
    origin = web.host({"/portal": page("Portal")}, redirect("/portal"))
    assert [judged(f"{origin}/portal"), judged(f"{origin}/docs/lost")] == ["ok", "soft_404"]


@pytest.mark.parametrize("more", ["", "<h1>Open data</h1>", f"<div>Your browser is old. {essay(1)}</div>"])
def test_a_shell_that_any_address_gets_needs_a_browser(web, more):
    origin = web.host(otherwise=Reply(SHELL.body + more))
    assert [judged(f"{origin}/dataset/7"), judged(f"{origin}/")] == ["needs_browser", "ok"]


def test_documentation_that_names_a_file_promises_it(web):
    assert judged(web.url("/report.pdf", page("News"))) == "wrong_content"


def test_an_instant_refresh_is_followed(web):
    moved = Reply("<meta http-equiv=REFRESH content=\"0;URL='/new'\">")
    assert judged(web.host({"/old": moved, "/new": page("New")}) + "/old") == "ok"
    assert judged(web.host({"/old": moved, "/new": MISSING}) + "/old") == "not_found"


def test_a_site_that_sends_strays_home_with_a_query(web):
    origin = web.host({"/": page("Welcome")}, lambda seen: redirect(f"/?from={seen.path}"))
    assert judged(f"{origin}/docs/lost") == "soft_404"


def test_unclosed_tags_do_not_multiply():
    source = "".join(f"<p><font color=#{n}>x" for n in range(2000))
    assert len(parse_html(source, 10_000).css("*")) < 5000


@pytest.mark.parametrize("trouble", [Reply(status=429), Reply(status=500), Reply(status=503), Reply(status=403), RESET])
def test_a_bad_moment_for_the_made_up_address_heals_no_soft_404(web, portal, trouble):
    troubled = []
    origin = web.host(
        {"/robots.txt": MISSING, "/about": page("About")},
        lambda seen: trouble if troubled and "linkhealth-check" in seen.path else page("Catalogue"),
    )
    portal.load([f"{origin}/sets/gone", f"{origin}/about"])
    portal.crawl(0)
    troubled.append(True)
    for day in (1, 2, 3):
        portal.crawl(day)
    assert portal.column("health") == ["broken", "healthy"]


def test_a_soft_404_that_gets_its_content_back_heals_without_the_made_up_address(web, portal):
    routes, otherwise = {"/robots.txt": MISSING}, [page("Catalogue")]
    portal.load([web.host(routes, lambda seen: otherwise[-1]) + "/sets/7"])
    portal.crawl(0)
    assert portal.column("reason") == ["soft_404"]
    routes["/sets/7"] = page("Tide tables")
    otherwise.append(Reply(status=500))
    portal.crawl(1)
    assert portal.column("health") == ["healthy"]


@pytest.mark.parametrize(
    ("title", "text"), [("Pole", "Hatuna kitu hapa. Kumbukumbu {}"), ("Pole {}", "Hatuna kitu hapa.")]
)
def test_a_random_word_does_not_hide_a_soft_404(web, title, text):
    words = iter(["otter", "heron", "crab", "seal", "tern", "eel"])

    def lost(seen):
        word = next(words)
        return page(title.format(word), text.format(word))

    origin = web.host({"/robots.txt": MISSING, "/real": page("Karibu", "Tuna kitu hapa.")}, lost)
    assert [judged(f"{origin}/sets/gone"), judged(f"{origin}/real")] == ["soft_404", "ok"]


@pytest.mark.parametrize(("path", "expected"), [("/sets/12", "soft_404"), ("/", "ok")])
def test_a_short_link_may_name_a_home_page_but_not_a_page_that_is_sent_there(web, path, expected):
    repository = web.host({"/": page("Home"), "/sets/12": redirect("/")})
    assert said(web.url("/x1", redirect(repository + path)), "documentation") == expected
