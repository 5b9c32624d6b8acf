"""Turns RDF/XML, Turtle and JSON-LD into a graph.

Catalogues' RDF/XML is often invalid, and their JSON-LD leans on contexts that we will not fetch. A conforming parser
refuses the first and drops the links of the second, so both are walked here.
"""

from collections import ChainMap
from collections.abc import Iterable, Iterator, MutableMapping
from dataclasses import dataclass
from typing import IO, Any

from linkhealth.errors import InputError
from linkhealth.records.errors import MAX_ERRORS
from linkhealth.records.formats import GENERIC, FileFormat, FileStart
from linkhealth.records.keys import keyed_by_content
from linkhealth.records.languages import XML_LANG
from linkhealth.records.parsing import (
    DEEPEST,
    TOO_DEEP,
    Element,
    NotRecordsError,
    count_in,
    local_name,
    parse_json,
    parse_xml,
    read_whole,
)
from linkhealth.records.raw import RawRecord
from linkhealth.records.readers.dcat import dataset_nodes, read_dcat
from linkhealth.records.readers.graph import TYPE, Graph, tagged, term
from linkhealth.records.syntax import HEAD, Syntax, syntax_of
from linkhealth.records.url_fields import resolved

_RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
_DCAT = "http://www.w3.org/ns/dcat#"
_ROOT, _ABOUT, _ID, _NODE_ID, _RESOURCE, _PARSE_TYPE, _IS_A = (
    f"{{{_RDF}}}{name}" for name in ("RDF", "about", "ID", "nodeID", "resource", "parseType", "type")
)
_BARE_ROOTS = frozenset(f"{{{_DCAT}}}{name}" for name in ("Catalog", "Dataset", "DataService", "DatasetSeries"))
_PLAIN_DUBLIN_CORE = f"{{{_RDF}}}Description/{{http://purl.org/dc/elements/1.1/}}title"
_MOST_QUOTED_TRIPLES = 1000  # the Turtle parser recurses into them

_Context = MutableMapping[str, str]


@dataclass(frozen=True, slots=True)
class RdfPage:
    records: list[RawRecord]
    next_url: str | None  # from Hydra's paging terms
    total: int | None
    problem: str  # why some statements could not be read


def read_rdf_page(data: bytes, base_url: str = "") -> RdfPage:
    """One page of a DCAT catalogue in any syntax, data.json included."""
    graph, problem = Graph(), ""
    match syntax_of(data[:HEAD]):
        case Syntax.XML if is_rdf(root := parse_xml(data)):
            add_xml(graph, root, base_url=base_url)
        case Syntax.JSON:
            add_json(graph, parse_json(data), base_url)
        case Syntax.TURTLE:
            problem = add_turtle(graph, data, base_url)
        case _:
            raise InputError("it is not RDF/XML, Turtle or JSON-LD")
    datasets = set(dataset_nodes(graph))  # DCAT has a `next` too, from one dataset of a series to another
    pages = [node for node in graph.having("next", "nextpage") if node not in datasets]
    following = [url for node in pages if (url := graph.text(node, "next", "nextpage"))]
    totals = [graph.text(node, "totalitems") for node in graph.having("totalitems")]
    total = next((count for text in totals if (count := count_in(text)) is not None), None)
    records = list(keyed_by_content(read_dcat(graph)))
    return RdfPage(records, resolved(following[0], base_url) if following else None, total, problem)


def read_turtle(_: FileStart, stream: IO[bytes]) -> Iterator[RawRecord]:
    graph = Graph()
    problem = add_turtle(graph, read_whole(stream))
    if not problem and graph and not graph.of_type("catalog") and next(read_dcat(graph), None) is None:
        raise NotRecordsError("it is Turtle, but describes no dataset or service", well_formed=True)
    yield from read_dcat(graph)
    if problem:
        raise InputError(problem)


def add_turtle(graph: Graph, data: bytes, base_url: str = "") -> str:
    """Add Turtle to the graph, and return its first error, if any. After an error, the next statement is read."""
    from pyoxigraph import BlankNode, RdfFormat, Triple, parse

    if data.count(b"<<") > _MOST_QUOTED_TRIPLES:
        raise InputError(f"it has over {_MOST_QUOTED_TRIPLES:,} quoted triples")
    problem, quads = "", None
    for _ in range(MAX_ERRORS):
        try:  # TriG is Turtle, and named graphs too.
            quads = quads or parse(
                data.removeprefix(b"\xef\xbb\xbf"), RdfFormat.TRIG, base_iri=base_url or None, lenient=True
            )
            for quad in quads:
                node, name, value = quad.subject, quad.predicate.value, quad.object
                if not isinstance(node, Triple) and not isinstance(value, Triple):
                    graph.add(
                        str(node) if isinstance(node, BlankNode) else node.value,
                        TYPE if name == _RDF + "type" else term(name),
                        str(value)
                        if isinstance(value, BlankNode)
                        else tagged(value.value, getattr(value, "language", "")),
                    )
            break
        except (SyntaxError, ValueError) as error:
            problem = problem or f"it is not valid Turtle: {str(error)[:200]}"
    if problem and not graph:
        raise InputError(problem)
    return problem


def is_rdf(element: Element) -> bool:
    if element.tag == _ROOT:
        return _DCAT in element.nsmap.values() or element.find(_PLAIN_DUBLIN_CORE) is None
    return element.tag in _BARE_ROOTS


def add_xml(graph: Graph, root: Element, finished: bool = True, base_url: str = "") -> None:
    """Add RDF/XML to the graph. If the tree is still growing, only its finished part is added, and then pruned."""
    base_url = resolved(root.get("{http://www.w3.org/XML/1998/namespace}base", ""), base_url) or base_url
    nodes = list(root.iterchildren("*")) if root.tag == _ROOT else [root]
    for element in nodes if finished else nodes[:-1]:
        _xml_properties(graph, _xml_node(graph, element, base_url), element, base_url)
    if nodes and not finished:  # the last may be the catalogue, with every dataset inside it
        last = nodes[-1]
        node = _xml_reference(last, _ABOUT, base_url) or graph.blank()
        last.set(_ABOUT, node)
        _xml_properties(graph, node, last[:-1], base_url)
        del last[:-1]
        if root is not last:
            del root[:-1]


def _xml_node(graph: Graph, element: Element, base_url: str) -> str:
    node = _xml_reference(element, _ABOUT, base_url) or graph.blank()
    graph.add(node, TYPE, local_name(element))
    for name, value in element.items():
        graph.add(node, TYPE if name == _IS_A else term(name), value)
    return node


def _xml_reference(element: Element, attribute: str, base_url: str) -> str:
    if address := element.get(attribute, "").strip():
        return address if address.startswith("_:") else resolved(address, base_url)
    if label := element.get(_NODE_ID):
        return f"_:{label}"
    return resolved(f"#{element.get(_ID)}", base_url) if attribute == _ABOUT and element.get(_ID) else ""


def _xml_properties(graph: Graph, node: str, properties: Iterable[Element], base_url: str) -> None:
    for element in properties:
        name = TYPE if element.tag == _IS_A else term(local_name(element))
        if element.get(_PARSE_TYPE) == "Resource":
            graph.add(node, name, inner := graph.blank())
            _xml_properties(graph, inner, element, base_url)
        elif len(element) and element.get(_PARSE_TYPE) != "Literal":
            for child in element.iterchildren("*"):
                graph.add(node, name, inner := _xml_node(graph, child, base_url))
                _xml_properties(graph, inner, child, base_url)
        else:
            graph.add(
                node,
                name,
                _xml_reference(element, _RESOURCE, base_url) or tagged(element.text or "", element.get(XML_LANG)),
            )


def add_json(graph: Graph, value: Any, base_url: str = "") -> list[str]:
    """Add JSON-LD to the graph, and return its outermost nodes. A term that no context defines stands for itself."""
    return _json_values(graph, value, {}, base_url, 0)


def _json_values(graph: Graph, value: Any, context: _Context, base_url: str, depth: int) -> list[str]:
    if depth > DEEPEST:
        raise InputError(TOO_DEEP)
    if isinstance(value, list):
        return [found for item in value for found in _json_values(graph, item, context, base_url, depth + 1)]
    if not isinstance(value, dict):
        return [_expanded(str(value), context)] if isinstance(value, str | int) else []
    if "@context" in value:
        context = _context(value["@context"], context)
    fields = [(_json_name(key, context), inner) for key, inner in value.items() if key != "@context"]
    named = dict(fields)
    for wrapper in ("@value", "@list", "@set"):
        if wrapper in named:
            values = _json_values(graph, named[wrapper], context, base_url, depth + 1)
            return [tagged(text, named.get("@language")) for text in values] if "@language" in named else values
    if named and all(len(key) == 2 and isinstance(text, str) for key, text in fields) and "fn" not in named:
        return [tagged(text, language) for language, text in named.items()]  # one text for each language
    address = named.get("@id")
    node = resolved(_expanded(address, context), base_url) if address and isinstance(address, str) else graph.blank()
    for name, inner in fields:
        for found in _json_values(graph, inner, context, base_url, depth + 1):
            graph.add(node, name, context.get(found, found) if name == TYPE else found)
    return [node]


def _context(given: Any, outer: _Context) -> _Context:
    """A JSON-LD context, as a map from each term to its IRI."""
    own = {}
    for part in given if isinstance(given, list) else [given]:
        for name, meaning in part.items() if isinstance(part, dict) else ():
            address = meaning.get("@id") if isinstance(meaning, dict) else meaning
            if isinstance(address, str):
                own[name] = address
    return ChainMap(own, outer) if own and outer else own or outer


def _json_name(key: str, context: _Context) -> str:
    return term(context.get(key) or (f"@{key}" if key in ("id", "type") else key))


def _expanded(text: str, context: _Context) -> str:
    prefix, colon, rest = text.partition(":")
    return context[prefix] + rest if colon and prefix in context and not rest.startswith(("//", " ")) else text


TURTLE = FileFormat(lambda start: start.syntax is Syntax.TURTLE, read_turtle, priority=GENERIC)
