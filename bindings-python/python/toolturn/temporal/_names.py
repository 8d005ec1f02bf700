"""What Temporal knows things by. Recorded histories hold these names, so they never change."""

WORKFLOW = "toolturn.conversation"
COURIER = "toolturn.courier"
DEFAULT_AGENT = "default"

# Activities
SET_UP = "toolturn.set_up"
SEND = "toolturn.send"
CALL = "toolturn.call"
REVIEW = "toolturn.review"
STOW = "toolturn.stow"
FETCH = "toolturn.fetch"

# Updates
INPUT = "input"
PIECE = "piece"
WAIT = "wait"

# The courier's signal
RELEASE = "release"

# The query, and what it can read
READ = "read"
RESULT = "result"
SNAPSHOT = "snapshot"
MESSAGES = "messages"
HANDOVER = "handover"


def request(attempt: int) -> str:
    return f"request/{attempt}"


def call(handle: int) -> str:
    return f"call/{handle}"
