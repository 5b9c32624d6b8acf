"""What a source's settings change in the reading of its records."""

import json

import pytest

from linkhealth.domain.enums import Role
from linkhealth.errors import InputError
from linkhealth.records.options import ReadingOptions, reading_with
from tests.records.samples import DC, GMD, PAGE, RDF, ZIP, read, types

TITLES = {"de": "Wehre", "en": "Weirs", "fr": "Barrages"}
MIRROR = "https://mirror.example/weirs.zip"


def each(template):
    return "".join(template.format(*pair) for pair in TITLES.items())


IN_FRENCH = {
    "iso": f"""<MD_Metadata {GMD}><language><LanguageCode codeListValue="fre"/></language>
        <locale><PT_Locale id="L1"><languageCode><LanguageCode codeListValue="ger"/></languageCode></PT_Locale></locale>
        <identificationInfo><I><citation><C><title><gco:CharacterString>Barrages</gco:CharacterString><PT_FreeText>
        <textGroup><LocalisedCharacterString locale="#L1">Wehre</LocalisedCharacterString></textGroup>
        <textGroup><LocalisedCharacterString locale="#EN">Weirs</LocalisedCharacterString></textGroup>
        </PT_FreeText></title></C></citation></I></identificationInfo></MD_Metadata>""",
    "dublin core": f"""<dc {DC}>{each('<dc:title xml:lang="{}">{}</dc:title>')}<dc:language>fra</dc:language></dc>""",
    "rdf/xml": f"""<dcat:Dataset {RDF}>{each('<dct:title xml:lang="{}">{}</dct:title>')}
        <dct:language rdf:resource="http://lists.example/language/FRA"/></dcat:Dataset>""",
    "turtle": f"""@prefix : <http://www.w3.org/ns/dcat#> .
        <urn:a> a :Dataset {each('; :title "{1}"@{0}')}; :language "fr".""",
    "json-ld": {
        "@type": "Dataset",
        "language": "fr-BE",
        "title": [{"@value": v, "@language": k} for k, v in TITLES.items()],
    },
    "language map": {"@type": "Dataset", "language": "fr", "title": TITLES},
    "ckan": {"id": "a", "resources": [], "title": "Barrages", "title_translated": TITLES},
    "datacite": {"doi": "10.5/a", "language": "fr", "titles": [{"lang": k, "title": v} for k, v in TITLES.items()]},
}


@pytest.mark.parametrize("form", IN_FRENCH)
@pytest.mark.parametrize(("language", "title"), [("de-CH", "Wehre"), ("en", "Weirs"), ("pl", "Barrages")])
def test_a_title_is_in_the_configured_language_or_else_the_records_own(form, language, title):
    with reading_with(ReadingOptions(language)):
        assert read(IN_FRENCH[form])[0].title == title


def test_english_comes_before_other_translations():
    with reading_with(ReadingOptions("pl")):
        assert read({"@type": "Dataset", "title": TITLES})[0].title == "Weirs"


@pytest.mark.parametrize(
    "document",
    [
        f"<dc {DC}><dc:description>{PAGE} has more.</dc:description><mirror>{MIRROR}</mirror></dc>",
        {"id": "a", "resources": [], "notes": f"See [this]({PAGE}).", "extras": [{"key": "Mirror", "value": MIRROR}]},
        {"title": "Weirs", "description": f"See {PAGE}.", "distribution": [{"our:mirror": MIRROR}]},
        f"record,title,url,Mirror,abstract\na,Weirs,,{MIRROR},See {PAGE}\n",
    ],
)
def test_further_fields_and_abstracts_give_links_only_if_asked(document):
    assert read(document)[0].links == ()
    with reading_with(ReadingOptions(link_fields={"mirror": Role.DOWNLOAD}, links_in_abstracts=True)):
        assert types(read(document)[0]) == {MIRROR: ("download", "http", None), PAGE: ("documentation", "http", None)}


def test_a_table_may_have_its_own_names_for_columns():
    with reading_with(ReadingOptions(columns={"url": "Lien  direct", "publisher": "Éditeur"})):
        [record] = read(f"url;LIEN DIRECT;éditeur\n{PAGE};{ZIP};Régie\n")
        assert (list(types(record)), record.publisher) == ([ZIP], "Régie")
        with pytest.raises(InputError, match="no column is named 'Éditeur'"):
            read(f"Lien direct;Editor\n{ZIP};Régie\n")


def test_changed_settings_apply_to_unchanged_files(portal):
    (portal.folder / "a.json").write_text(json.dumps(IN_FRENCH["ckan"] | {"resources": [{"url": ZIP}]}))
    source = {"name": "all", "location": "a.json"}
    for settings, found in [
        ({"sources": [source]}, ("Weirs", "download")),
        ({"language": "de"}, ("Wehre", "download")),
        ({"sources": [source | {"language": "fr", "roles": {"files.*.zip": "thumbnail"}}]}, ("Barrages", "thumbnail")),
    ]:
        portal.configure(**settings)
        portal.run("ingest")
        assert [(row["title"], row["role"]) for row in portal.export()] == [found]
