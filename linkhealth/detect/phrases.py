"""The words by which pages and error messages give themselves away. This is data: add to it freely."""

import re
from functools import cached_property


class Phrases:
    """Regular expressions, parted by semicolons and line ends. An apostrophe may be of either kind."""

    def __init__(self, phrases: str) -> None:
        self._phrases = phrases

    def found_in(self, text: str) -> bool:
        return bool(self._pattern.search(text))

    def start(self, text: str) -> bool:
        return bool(self._pattern.match(text))

    def are_all_of(self, text: str) -> bool:
        return bool(self._pattern.fullmatch(text))

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        either = "|".join(filter(None, map(str.strip, re.split("[;\n]", self._phrases))))
        return re.compile(either.replace("'", "['’]"), re.I)


def without_urls(text: str) -> str:
    """An error message without the URLs and queries that it quotes, whose words are not the server's own."""
    return re.sub(r"https?://\S+|[?&]\w+=\S*", " ", text)


_THEN = r"\b(?:[^.!?]|[.!?](?=\S)){0,80}?"  # later in the same sentence
# The thing itself must be the subject: not "in this dataset, outliers have been removed".
_THING = (
    r"\b(?:page|file|resource|document|dataset|record|item|content|url|site|object|article|metadata):?"
    r"(?: (?:\S*[/.\d]\S*|[\"“«].{1,80}?[\"”»]|with (?:the |this )?\w+|(?:that |which )?you(?:'re|'ve)?|requested"
    r"|asked|looking|searching|for|tried|trying|to (?:\w+)|are|were|is|was|has|have|could|can|may|might|either|\w+ly))"
    r"{0,8} "
)

# Says that a page or file is gone, wherever it stands in a short page.
GONE = Phrases(rf"""
    {_THING}(?:not found|(?:not|can't|cannot|couldn't) be found|does(?: not|n't) exist|no longer (?:exists|available))
    {_THING}(?:been|was) (?:removed|deleted); no such (?:file|page|dataset)
    \b(?:can't|cannot|couldn't|could not|unable to|didn't) (?:seem to )?find (?:the|that|this|what)
    \b404\W{{1,3}}(?:not found|error|page|file)
    \b(?:error|fehler|erreur|errore|erro|fout|błąd|ошибка|http)\W{{1,3}}404\b
    (?:seite|datei|dokument|datensatz|inhalt){_THEN}(?:nicht gefunden|existiert (?:leider )?nicht|nicht mehr verfügbar)
    seite (?:gibt es (?:leider )?nicht|(?:ist )?nicht vorhanden); fehlerseite
    (?:page|fichier|ressource|document){_THEN}(?:introuvable|(?:non|pas été) trouvée?|n'existe (?:pas|plus))
    (?:página|archivo|recurso|contenido|arquivo|ficheiro){_THEN}(?:n[ão]+ (?:foi )?encontrad[ao]|n[ão]+ existe)
    (?:página|archivo|recurso){_THEN}no se (?:ha )?(?:encontr|encuentra)
    no se (?:ha encontrado|encontró|encuentra|puede encontrar) (?:la página|el archivo); pàgina no trobada
    (?:pagina|bestand){_THEN}(?:niet gevonden|bestaat niet|niet (?:meer )?beschikbaar)
    (?:pagina|file){_THEN}(?:non (?:è stata )?trovat[ao]|non esiste|nu a fost găsită)
    sidan{_THEN}(?:inte hittas|hittades inte|finns inte); siden{_THEN}(?:ikke fun[dn]et|fin[dn]es ikke); fant ikke siden
    sivua ei löy\w+; síða fannst ekki; lehte ei leitud; lapa nav atrasta; puslapis nerastas
    nie znaleziono strony; strona{_THEN}nie (?:istnieje|została (?:od|z)naleziona)
    stránka (?:nenalezena|nebyla nalezena|sa nenašla|nenájdená); strani ni mogoče najti; stranica nije pronađena
    az oldal nem található; sayfa bulunamadı; σελίδα δεν? βρέθηκε
    страница не найдена; страницата не е намерена; сторінку не знайдено
    halaman tidak ditemukan; không tìm thấy trang; ไม่พบหน้า
    ページ[がは]見つかりません; 页面不存在; 页面未找到; 找不到(?:页面|網頁|该页|頁面); 페이지를 찾을 수 없
    الصفحة غير موجودة
    הדף לא נמצא
""")
# Says so only if it is the whole of a title or heading.
GONE_HEADLINE = Phrases(r"""
    no (?:search )?results.{0,80}; search results for .{1,80}
    (?:page|content) (?:not |un)available; page (?:non |in)disponible; pagina non disponibile; página no disponible
    \W*(?:4(?:04|10)\W*)?(?:not found|gone|nothing found|nicht gefunden|introuvable|non trouvé)\W*
    \W*(?:4(?:04|10)\W*)?(?:no encontrado|não encontrado|niet gevonden|non trovato|не найдено)\W*
""")
# The notices of file-sharing services, such as Dropbox, OneDrive, SharePoint, Google Drive, Nextcloud and WeTransfer.
_SHARE = r"(?:(?:shared?|sharing|download|public) )?(?:link|share|transfer)"
SHARE_GONE = Phrases(rf"""
    \b(?:this|the|that|your) {_SHARE} (?:has |is |was |has been )?(?:expired|removed|deleted|disabled|revoked)\b
    \b(?:this|the|that) {_SHARE} (?:does(?: not|n't) (?:exist|work anymore)|(?:is )?no longer (?:available|valid|works))
    \bthis (?:item|file|folder) (?:might not exist or is no longer|is in (?:the|its) owner's (?:trash|bin))
    \bthis folder (?:was|has been) (?:deleted|removed)
    (?:link|freigabe|transfer)(?: ist)?(?: leider)? (?:abgelaufen|nicht mehr (?:verfügbar|gültig))
    (?:element|datei|link|ordner|freigabe) wurde (?:gelöscht|entfernt); freigabe existiert nicht
    (?:lien|partage|transfert) (?:a expiré|a été supprimé|n'existe p[al]|n'est plus (?:disponible|valide))
    (?:élément|fichier|dossier) a été supprimé
    (?:enlace|vínculo|transferencia) (?:ha (?:caducado|expirado)|ya no está disponible|se ha (?:eliminado|quitado))
    se (?:ha eliminado|eliminó) este (?:elemento|archivo|vínculo|enlace)
    (?:link|collegamento|trasferimento) è scaduto; (?:elemento|file) è stato eliminato
    (?:link|koppeling|transfer) is (?:verlopen|verwijderd|niet meer beschikbaar); (?:item|bestand) is verwijderd
    (?:link|ligação|transferência) expirou; link wygasł; länken har (?:upphört|gått ut); срок действия ссылки ист[её]к
""")
SHARE_GONE_HEADLINE = Phrases(rf"""
    (?:{_SHARE}|file|folder|item) (?:deleted|expired|removed|disabled|not found)
    (?:datei|ordner|link|freigabe|transfer) (?:gelöscht|abgelaufen|nicht gefunden)
    (?:fichier|dossier|lien|partage|transfert) (?:supprimé|expiré|introuvable|non trouvé)
    (?:archivo|carpeta|enlace|vínculo|transferencia) (?:eliminad|caducad)[ao]
    (?:file|link|trasferimento) (?:eliminato|scaduto); (?:bestand|link|transfer) (?:verwijderd|verlopen)
""")
# A tombstone keeps a dataset's title and citation. Each sign of one must be a whole label or sentence on the page.
TOMBSTONES = (
    (Phrases(r"deaccessioned"), Phrases(r"deaccession reason:?")),  # Dataverse
    (Phrases(r"retiré"), Phrases(r"raison du retrait ?:?")),
    (  # DSpace, Invenio and Zenodo, Figshare, EPrints
        Phrases(r"""
            this (?:item|dataset|record|resource|deposit) (?:has been|was|is) (?:withdrawn|deaccessioned)\b.{0,200}
            this (?:item|dataset|record|deposit) (?:has been|was) (?:removed|deleted)(?:\.| (?:from|by|at|on) ).{0,200}
            the (?:record|item|dataset) you are trying to access (?:was|has been) (?:removed|withdrawn).{0,200}
            diese[rs] (?:datensatz|dokument|item|eintrag) wurde zurückgezogen.{0,200}
            (?:cet item|cet élément|ce document|ce jeu de données) a été retiré.{0,200}
            este (?:ítem|item|registro|conjunto de datos) (?:ha sido|fue|foi) retirado.{0,200}
        """),
    ),
)
TOMBSTONE_WORD = Phrases(r"deaccession; withdrawn; removed; deleted; zurückgezogen; retir[éa]")  # a quick first test
# What a script prints in place of its data. A table may tell of errors too, so these must start the response.
SCRIPT_CRASH = Phrases(r"""
    (?:PHP )?(?:fatal|parse) error: ; traceback \(most recent call last\); SQLSTATE\[; ORA-\d{5}:
    (?:java|javax|org|System)\.[\w.]+(?:Exception|Error)[:\r\n]
""")
ERROR_SENTENCE = Phrases(r"""
    \b(?:database|connection|internal|server|unexpected|unknown|query|sql) (?:error|failed|failure)\b
    \ban? (?:\w+ )?(?:error|exception|problem) (?:has )?occurr?ed; something went wrong; \berror (?:while|establishing)
    \b(?:could not|couldn't|cannot|can't|unable to|failed to) (?:connect|open|read|load|generate|retrieve|export)
    \binvalid (?:request|id|parameter|token|api key); \baccess (?:is )?denied; try again later; too many connections
    ein fehler ist aufgetreten; ist ein fehler aufgetreten; verbindung\b.{0,40}fehlgeschlagen; keine verbindung zu
    une erreur (?:est survenue|s'est produite); erreur de connexion; impossible de se connecter
    (?:se ha producido|se produjo|ha ocurrido|ocurrió) un error; error de conexión; ocorreu um erro
    si è verificato un errore; errore di connessione; er is een fout opgetreden; wystąpił błąd; произошла ошибка
""")
ERROR_WORD = Phrases(r"\W*(?:error|fehler|erreur|errore|erro|fout)\W*")
CONDITION = Phrases(r"\b(?:if|in case|wenn|falls|si)\s")
# The address of a site's own error page.
GONE_PATH = Phrases(r"/(?:(?:error|fehler|erreur)[-_/]?)?(?:404|(?:page[-_]?)?not[-_]?found)(?:\.\w+)?/?")
PARKED = Phrases(r"""
    (?<!public )domain\b[^!?]{0,50}?(?:is|may be) (?:for sale|parked|available for purchase); buy this domain
    domain (?:name )?(?:has )?expired; parked (?:free|domain); this account has been suspended
    domain\b[^!?]{0,40}?(?:zu verkaufen|zum verkauf); diese domain kaufen; domaine\b[^!?]{0,40}?(?:à vendre|en vente)
    dominio\b[^!?]{0,40}?(?:en venta|a la venta|in vendita); domein\w*\b[^!?]{0,40}?te koop
    welcome to nginx; apache2? \w+ default page; there isn't a github pages site here
""")

# The whole of a sign-in page's title or heading.
SIGN_IN_HEADLINE = Phrases(r"""
    (?:\w+ )?(?:sign|log)[- ]?(?:in|on)(?: required| page| (?:to|with|at) .{1,60})?\W*
    (?:bitte )?melden sie sich an; identifiez-vous; connectez-vous
    single sign[- ]on; authentication required; central authentication service
    anmeld(?:en|ung)(?: bei .{1,60})?; einloggen; se connecter; connexion; authentification
    iniciar sesión; inicio de sesión; iniciar sessão; accedi; inloggen; aanmelden; logga in; logg inn; log ind
    kirjaudu(?: sisään)?; zaloguj(?: się)?; logowanie; přihlášení; bejelentkezés; вход; войти; giriş
    ログイン; 登录; 로그인
""")
# Where a redirect leads to sign in: OAuth and OpenID Connect, SAML and Shibboleth, WS-Federation.
SIGN_IN_URL = Phrases(r"""
    [?&]response_type=; /oauth2?/(?:v[\d.]+/)?auth(?:orize)?\b
    [?&]SAMLRequest=; /Shibboleth\.sso/; /idp/profile/; [?&]wa=wsignin
""")
# The usual address of a sign-in form. Some only give a stranger a session, and send them on.
LOGIN_PATH = Phrases(r"^[^?]*[/#](?:log[-_]?[io]n|sign[-_]?in)(?:\.(?:html?|php|aspx?|jsp|do))?/?(?:[?#]|$)")
# The same flows, when they only look for a session and send a stranger straight back.
PASSIVE_SIGN_IN_URL = Phrases(r"[?&](?:prompt=none|gateway=true|isPassive=(?:true|1))")

# In the error messages of services. "For user" is a database turning the service away, not the service us.
WANTS_LOGIN = Phrases(r"""
    \bunauthori[sz]ed; not (?:authori[sz]ed|authenticated); must be (?:logged|authenticated); please (?:log|sign) ?in
    authenticat\w+ (?:is )?(?:required|needed|failed(?! for user)); requires? (?:a )?(?:login|authentication)
    (?:login|log in|token|api[-_ ]?key|credentials?|authorization) (?:is |are )?(?:required|missing)
    (?:invalid|missing|expired) (?:access )?(?:token|api[-_ ]?key|credentials)
    access (?:is )?denied(?! for user); \bforbidden\b; as anonymous; insufficient privileges
    permission denied(?! for); you (?:are not allowed|(?:do not|don't) have (?:the )?(?:permission|access))
    zugriff verweigert; keine berechtigung; accès (?:refusé|interdit); acceso denegado; accesso negato; geen toegang
    AccessDenied; AuthenticationFailed; AuthorizationFailed; NotAuthorized
""")
WANTS_SPARQL = Phrases(r"sparql; (?:no|missing) (?:\W?query\W? )(?:string|param)")
# A SOAP, XML-RPC or GraphQL service's answer to a GET.
WANTS_POST = Phrases(r"""
    (?:only|must (?:be|use)(?: an?)?) (?:accepts |supports )?(?:HTTP )?\W?POST\b
    \bPOST (?:requests? )?(?:only|is required)
    \bGET\W? (?:method |requests? )?(?:is |are )?not (?:supported|allowed); HTTP verb was not POST; invalid HTTP method
    must provide (?:a )?query string; GET query missing; no binding operation info
""")
TOO_FAST = Phrases(r"too many requests; rate limit; \bSlowDown\b; reduce your request rate")
BAD_MOMENT = Phrases(r"""
    temporarily unavailable; try again later; (?:server|service) (?:is )?(?:too )?busy; ServerBusy
    too many users; maximum number of (?:clients|users|connections)
    (?:under|down for) maintenance
""")
# A pool of connections or workers has run out. This is specific enough to be believed on any error page.
OVERLOAD = Phrases(r"""
    timeout waiting for idle object; pool (?:is )?exhausted; connection is not available, request timed out
    wait time of the request\b.{0,300}?has expired; remaining connection slots are reserved
    too many (?:connections|clients); requested? timed? ?out (?:while )?waiting
""")
STORE_WANTS_ACCOUNT = Phrases(r"requester[- ]pays bucket; KMS managed keys require AWS Signature")
SIGNATURE_EXPIRED = Phrases(r"""
    request has expired; signature not valid in the specified (?:key )?time frame
    signed expiry time.{0,80}?(?:must|has to) be after
""")
SUBSCRIPTION_ENDED = Phrases(r"\bSB_0006\b; subscription (?:is |has )(?:cancell?ed|disabled|expired)")
_PARAMETER = r"\b(?:bbox|bounding box|srs|crs|width|height|size|styles?|\w*format|version|resolution|parameter)\b"
# A complaint about our request, whatever code it comes with.
OUR_REQUEST = Phrases(rf"""
    {_PARAMETER}{_THEN}\b(?:invalid|missing|required|mandatory|unsupported|must)
    {_PARAMETER}{_THEN}\b(?:not (?:supported|allowed|valid|specified)|too (?:small|large)|out of range)
    \b(?:invalid|missing|unsupported|illegal|unknown|wrong)\b[^.]{{0,30}}?{_PARAMETER}
    (?:operation|request)\b[^.]{{0,30}}?\b(?:not (?:supported|enabled|allowed)|disabled)
    \b(?:bbox|srs|crs|width|height|resolution|tile size)\b; filter (?:is )?required
""")
# GeoServer has found the layer's table, but cannot page through it as our request for one feature asks.
CANNOT_PAGE = Phrases(r"natural order without a primary key")
# A service that cannot open a layer's data. It may go on to guess at an "unsupported format", which is not ours.
DATA_IS_LOST = Phrases(r"""
    file not found; no such file; open failed; (?:unable|failed) to (?:access|open|connect|draw layer)
    (?:relation|table)\b.{0,80}?does(?: not|n't) exist
    IOException; FileNotFoundException; \(permission denied\)
""")

# Bot walls. A header settles it; the rest counts only on a page that is little else.
WALL_HEADERS = {
    "cf-mitigated": "Cloudflare",
    "x-amzn-waf-action": "AWS WAF",
    "x-vercel-mitigated": "Vercel",
    "sg-captcha": "SiteGround",
}
WALL_WORDS = {
    "Cloudflare": Phrases(r"""
        ^just a moment\W*$; attention required! \| cloudflare; sorry, you have been blocked
        checking your browser before; enable javascript and cookies to continue
        needs to review the security of your connection
    """),
    "Akamai": Phrases(r"don't have permission to access .{0,400}reference #?\s*\w+\.\w+"),
    "Imperva": Phrases(r"incapsula incident id; pardon our interruption; powered by imperva"),
    "F5": Phrases(r"the requested url was rejected; your support id is"),
    "Anubis": Phrases(r"making sure you're not a bot; protected by anubis"),
    "Sucuri": Phrases(r"sucuri website firewall"),
    "Fastly": Phrases(r"^client challenge$"),
    "Radware": Phrases(r"radware (?:bot manager|captcha); made us think that you are a bot"),
    "a firewall": Phrases(r"generated by mod_?security; ^web page blocked; \battack id: \d; request is being verified"),
    "a human test": Phrases(r"""
        (?:verify(?:ing)?|confirm|prove) (?:that )?you(?: are|'re) (?:a )?(?:human|not a (?:ro)?bot)
        are you a (?:ro)?bot\?; unusual traffic from your; complete the (?:security check|captcha) to
        ^(?:human|bot) verification$; ^ddos-guard$
    """),
}
# In the source of a wall, whatever its language.
WALL_SCRIPTS = {
    "Cloudflare": Phrases(r"_cf_chl_opt; cf-browser-verification"),
    "AWS WAF": Phrases(r"gokuProps"),
    "Akamai": Phrases(r"bm-verify=; sec-if-cpt-container; /_sec/cp_challenge"),
    "Imperva": Phrases(r"<iframe[^>]{0,200}_Incapsula_Resource"),
    "Anubis": Phrases(r"anubis_challenge; /\.within\.website/x/"),
    "DataDome": Phrases(r"captcha-delivery\.com"),
    "Imunify360": Phrases(r"wsidchk"),
}
# Working pages carry these too, so they count only on a page with no title and next to no text.
GUARD_SCRIPTS = {
    "AWS WAF": Phrases(r"awsWafCookieDomainList; \.awswaf\.com/"),
    "Imperva": Phrases(r"_Incapsula_Resource"),
    "F5": Phrases(r"/TSPD/; \bbobcmn\b"),
    "a test of scripts and cookies": Phrases(r"document\.cookie\s*=[^<]{0,500}?location\b"),
}
CAPTCHA_WIDGET = Phrases(r"class=[^>]{0,40}\b(?:g-recaptcha|h-captcha|cf-turnstile|frc-captcha)\b; px-captcha")
