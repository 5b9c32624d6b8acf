"""A message that is ready to go, and its form on the wire."""

from dataclasses import dataclass, field
from datetime import datetime
from email import policy
from email.headerregistry import Address
from email.message import EmailMessage
from email.utils import format_datetime
from io import BytesIO
from pathlib import PurePath
from zipfile import ZIP_DEFLATED, ZipFile

from linkhealth.locale import language_tag, use_language
from linkhealth.settings.mail import Mail

_ZIP_FROM_BYTES = 1_000_000  # servers refuse large messages
# Folding would turn a long List-Unsubscribe URL into encoded words, which mail programs do not follow.
_POLICY = policy.SMTP.clone(cte_type="7bit", refold_source="none")
_MEDIA_TYPES = {".csv": "text/csv", ".html": "text/html", ".zip": "application/zip"}


@dataclass(frozen=True, slots=True)
class Attachment:
    name: str
    content: bytes = field(repr=False)

    @property
    def media_type(self) -> str:
        return _MEDIA_TYPES[PurePath(self.name).suffix]

    @classmethod
    def of_table(cls, name: str, csv: str) -> "Attachment":
        content = csv.encode("utf-8-sig")  # without a byte order mark, Excel misreads UTF-8
        if len(content) < _ZIP_FROM_BYTES:
            return cls(f"{name}.csv", content)
        packed = BytesIO()
        with ZipFile(packed, "w", ZIP_DEFLATED) as archive:
            archive.writestr(f"{name}.csv", content)
        return cls(f"{name}.zip", packed.getvalue())


@dataclass(frozen=True, slots=True)
class MailMessage:
    to: str
    subject: str
    text: str
    html: str = field(repr=False)
    attachment: Attachment | None = None
    unsubscribe_url: str | None = field(default=None, repr=False)
    language: str = field(default_factory=language_tag)

    def __str__(self) -> str:
        """The message as a dry run prints it."""
        attached = f"Attached: {self.attachment.name}\n" if self.attachment else ""
        return f"To: {self.to}\nSubject: {self.subject}\n{attached}\n{self.text}"

    def as_message(self, mail: Mail, message_id: str, now: datetime) -> EmailMessage:
        message = EmailMessage(_POLICY)
        with use_language(self.language):
            message["From"] = Address(mail.from_name, addr_spec=mail.sender)
        message["To"] = self.to
        message["Subject"] = self.subject
        message["Date"] = format_datetime(now)
        message.set_raw("Message-ID", message_id)
        message["Auto-Submitted"] = "auto-generated"  # RFC 3834: no out-of-office replies
        if mail.curators and mail.curators != self.to:
            message["Reply-To"] = mail.curators
        if self.unsubscribe_url:
            message.set_raw("List-Unsubscribe", f"<{self.unsubscribe_url}>")
            message["List-Unsubscribe-Post"] = "List-Unsubscribe=One-Click"  # RFC 8058
        message.set_content(self.text, cte="quoted-printable")
        message.add_alternative(self.html, subtype="html", cte="quoted-printable")
        if attached := self.attachment:
            kind, subtype = attached.media_type.split("/")
            params = {"charset": "utf-8"} if kind == "text" else None
            message.add_attachment(attached.content, kind, subtype, filename=attached.name, params=params)
        message["Content-Language"] = self.language
        return message
