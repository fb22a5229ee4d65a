import re


def words(doc):
    return re.findall(r"\w+", doc["text"].casefold())


def is_prose(doc):
    """Refuse what is short, like a menu, or repeats itself, like spam."""
    text = words(doc)
    return len(text) >= 20 and len(set(text[:200])) >= len(text[:200]) / 4
