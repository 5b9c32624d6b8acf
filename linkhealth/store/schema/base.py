"""The one MetaData on which every table of the store is declared."""

from sqlalchemy import MetaData

metadata = MetaData()
