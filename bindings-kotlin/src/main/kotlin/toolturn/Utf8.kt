package toolturn

private val LONE_SURROGATE = Regex("\\p{Cs}")

/** A lone surrogate becomes U+FFFD, as in every language. `toByteArray` alone would make it `?`. */
internal fun utf8(text: String): ByteArray =
    (if (text.any(Char::isSurrogate)) text.replace(LONE_SURROGATE, "\uFFFD") else text).toByteArray()
