from linkhealth.domain.urls import pairs_of, with_pairs

__all__ = ["pairs_of", "with_pairs"]
