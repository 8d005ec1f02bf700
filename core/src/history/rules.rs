//! The rules' codes and advice. The codes are public and never change.

pub(super) struct Rule {
    pub code: &'static str,
    /// What a person can do about it.
    pub mend: &'static str,
    /// What `repair` does about it; empty if it never does anything.
    pub done: &'static str,
}

macro_rules! rules {
    ($($name:ident = $code:literal, $mend:literal, $done:literal;)*) => {
        $(pub(super) static $name: Rule = Rule { code: $code, mend: $mend, done: $done };)*
    };
}

rules! {
    MISSING_RESULT = "missing_result",
        "Answer it at the start of the next turn, with an error if the outcome is unknown.",
        "Closed it with an error result that says it was interrupted.";
    MISPLACED_RESULT = "misplaced_result",
        "Put all results directly after the assistant's turn, before any other content.",
        "Moved it there.";
    ORPHAN_RESULT = "orphan_result",
        "Restore the call, or send the result as text. Trim only between whole exchanges.",
        "Turned it into text.";
    DUPLICATE_RESULT = "duplicate_result",
        "Send one result for each call.",
        "Kept the first, and this one as text if it differs.";
    DUPLICATE_CALL = "duplicate_call", "Keep one record of each call.", "Removed the copy.";
    DUPLICATE_ID = "duplicate_id",
        "Give the call and its result an id of their own.",
        "Gave the call and its result a new id.";
    INVALID_ID = "invalid_id",
        "Use letters, digits, `_` and `-` in call and result; a server call's id starts `srvtoolu_`.",
        "Gave the call and its result a new id.";
    INVALID_CALL = "invalid_call",
        "Send the call as the model made it.",
        "Named it `unknown`, or removed it if it held nothing.";
    INVALID_INPUT = "invalid_input",
        "Send a JSON object: as `input` itself, or as JSON text in `arguments`.",
        "Rewrote it in that form.";
    INVALID_CONTENT = "invalid_content",
        "Send a string or a list of content blocks; write other data as JSON text.",
        "Rewrote it in that form.";
    MISPLACED_BLOCK = "misplaced_block",
        "Send it under the role that may hold it.",
        "Moved media to the user's turn, or turned the block into text.";
    BLANK_TEXT = "blank_text", "Leave the block out.", "Removed it.";
    EMPTY_MESSAGE = "empty_message", "Leave the message out.", "Removed it.";
    NO_MESSAGES = "no_messages", "Add a user message.", "";
    EXTRA_FIELD = "extra_field",
        "Send only `role` and `content`, without what a response or an SDK adds.",
        "Left that out.";
    MIXED_FORMATS = "mixed_formats",
        "Store the whole history in one format.",
        "Rewrote it in the format of the rest.";
    USER_CITATIONS = "user_citations", "Leave `citations` out.", "Removed them.";
    LONE_SURROGATE = "lone_surrogate",
        "Cut text only between whole characters.",
        "Replaced it with U+FFFD.";
    EMPTY_ERROR = "empty_error", "Say what went wrong.", "Added a text that says the tool failed.";
    RESULT_CONTENT = "result_content",
        "Send media after the results, and anything else as text.",
        "Moved media after the results, and turned the rest into text.";
    INVALID_STATUS = "invalid_status",
        "Send `status` or `is_error`, and `running` only for a direct call to a custom tool.",
        "Removed the field that does not apply.";
    MISSING_WAIT_TOOL = "missing_wait_tool",
        "Add {\"type\":\"wait_20261101\",\"name\":\"wait\"} to `tools`, from the first request on.",
        "";
    TOOLSET_MISMATCH = "toolset_mismatch",
        "Repeat the call's `toolset_name` in its result, and omit it in other results.",
        "Made it match the call.";
    BROWSER_STATE = "browser_state",
        "Report the full list of tabs, within the limits, in one `browser_state`.",
        "Turned it into text.";
    UNFINISHED_SERVER_CALL = "unfinished_server_call",
        "Let the server finish first: send the paused turn again, with nothing but results after it.",
        "Removed the call.";
    CONTENT_DURING_SERVER_CALL = "content_during_server_call",
        "Hold it back until the server's result has come.",
        "Moved it to the first user turn after the server's result.";
    ORPHAN_CALLER = "orphan_caller",
        "Restore the code execution call, or leave `caller` out.",
        "Made it a direct call.";
    MISSING_CONTAINER = "missing_container",
        "Set `container` to the `container.id` of the last response.",
        "";
    UNDEFINED_TOOL = "undefined_tool", "Keep the tool in `tools`.", "";
    MISPLACED_SYSTEM = "misplaced_system",
        "Put it directly after a user turn, or use the request's `system` field.",
        "Moved it to the end of a user turn.";
    UNSIGNED_THINKING = "unsigned_thinking",
        "Send thinking back exactly as it came, or leave it out.",
        "Removed it.";
    TRAILING_THINKING = "trailing_thinking", "Leave the block out.", "Removed it.";
    STALE_THINKING = "stale_thinking", "Leave the block out.", "Removed it.";
    MISSING_THINKING = "missing_thinking",
        "Send the turn's thinking back, or turn thinking off until the turn is over.",
        "";
    MISPLACED_COMPACTION = "misplaced_compaction",
        "Replace the summarised messages with the newest signed block.",
        "Turned its summary into text.";
    BEFORE_FALLBACK = "before_fallback", "Leave the block out.", "Removed it.";
    PREFILL = "prefill", "End the request with a user message.", "";
    PREFILL_WHITESPACE = "prefill_whitespace", "Trim the end of the text.", "Trimmed it.";
    MISPLACED_CACHE_MARK = "misplaced_cache_mark",
        "Mark the `tool_result` itself, and never thinking.",
        "Removed the mark, or moved it to the result that holds the block.";
    TOO_MANY_CACHE_MARKS = "too_many_cache_marks",
        "Keep at most 4 marks; a top-level `cache_control` is one of them.",
        "Removed this mark.";
    CACHE_TTL_ORDER = "cache_ttl_order",
        "Put all `1h` marks before the `5m` ones, and give one block one lifetime.",
        "Removed this mark.";
    MEDIA_TYPE_MISMATCH = "media_type_mismatch",
        "Set `media_type` from the data, not from a file name.",
        "Corrected the media type.";
    MEDIA_ENCODING = "media_encoding",
        "Send standard base64 with padding, and no prefix or line breaks.",
        "Rewrote it in that form.";
    INVALID_MEDIA = "invalid_media",
        "Send a JPEG, PNG, GIF or WebP as an image, and a PDF or text as a document.",
        "Replaced it with a note.";
    MEDIA_LIMIT = "media_limit", "Scale the image down, or send fewer images.", "";
    REQUEST_TOO_LARGE = "request_too_large", "Drop or summarise the oldest exchanges.", "";
}
