from selectolax.lexbor import LexborHTMLParser, LexborNode

from linkhealth.detect.html_page import HtmlPage


def test_a_page_keeps_its_labels_but_not_its_tree():
    page = HtmlPage("<nav>Menu</nav><main><h1>Weirs</h1><p>Of the\n Ouse</p></main>")
    assert list(filter(None, page.labels)) == ["Weirs", "Of the Ouse"]
    assert not any(isinstance(value, LexborNode | LexborHTMLParser) for value in vars(page).values())
