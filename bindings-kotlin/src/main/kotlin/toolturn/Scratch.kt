package toolturn

import toolturn.ffi.FfiHeader
import toolturn.ffi.Machine
import toolturn.ffi.readRequest
import java.nio.Buffer
import java.nio.ByteBuffer

/** A thread's native buffer, which the core reads and writes in place. Never suspend while using it. */
internal object Scratch {
    const val SIZE = 128 * 1024

    private val buffers =
        object : ThreadLocal<ByteBuffer>() {
            override fun initialValue(): ByteBuffer = ByteBuffer.allocateDirect(SIZE)
        }

    // `ByteBuffer`'s own `clear` and `flip` are missing from Java 8 and older Android.
    fun empty(): ByteBuffer = buffers.get().also { (it as Buffer).clear() }

    inline fun filled(write: (ByteBuffer) -> Unit): ByteBuffer = empty().also(write).also { (it as Buffer).flip() }
}

/** A request's body, unless its attempt is over. */
internal fun Machine.requestBody(attempt: UInt, length: UInt): ByteArray? {
    val body = ByteArray(length.toInt())
    var offset = 0
    while (offset < body.size) {
        val piece = Scratch.empty()
        val copied = readRequest(this, attempt, offset.toUInt(), piece).toInt()
        if (copied == 0) return null
        piece.get(body, offset, copied)
        offset += copied
    }
    return body
}

internal fun Map<String, String>.lower(): List<FfiHeader> = map { (name, value) -> FfiHeader(name, value) }

internal fun List<FfiHeader>.lift(): Map<String, String> =
    groupingBy(FfiHeader::name).aggregate { _, earlier: String?, header, _ ->
        listOfNotNull(earlier, header.value).joinToString(",")
    }
