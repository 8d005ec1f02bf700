package toolturn

// The core's numbers are unsigned, and the API's are not.

internal fun Int.toStatus(): UShort = coerceIn(0, UShort.MAX_VALUE.toInt()).toUShort()

/** A count for the core, which takes no negative ones. */
internal fun Int.unsigned(name: String): UInt =
    if (this >= 0) toUInt() else throw ToolturnException("bad_option", "`$name` is out of range: $this")

internal fun ULong.saturated(): Long = coerceAtMost(Long.MAX_VALUE.toULong()).toLong()

internal fun Long.clamped(): ULong = coerceAtLeast(0).toULong()
