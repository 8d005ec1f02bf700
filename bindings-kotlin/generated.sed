# Edits to the Kotlin that UniFFI generates, for which it has no option.

# Nothing in it is part of the API.
s/^(public )?((data|enum|open|sealed) class|class|interface|object|fun|inline fun) /internal \2 /
s/(^|\*\/|::class\)) fun `/\1 internal fun `/

# Its encoder is slow, and throws on a lone surrogate.
/return Charsets.UTF_8.newEncoder\(\)/,/^        \}/c\
        return ByteBuffer.wrap(toolturn.utf8(value))
