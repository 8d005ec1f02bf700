package toolturn

import toolturn.ffi.FfiBody
import toolturn.ffi.FfiConverterOptionalTypeFfiBody
import toolturn.ffi.FfiConverterSequenceTypeFfiInput
import toolturn.ffi.FfiConverterTypeFfiProgress
import toolturn.ffi.FfiProgress
import toolturn.ffi.Machine
import toolturn.ffi.Runner
import toolturn.ffi.Setup
import toolturn.ffi.advanceInPlace
import toolturn.ffi.readRequestInPlace
import toolturn.ffi.startInPlace
import toolturn.ffi.takeOverflow
import java.nio.ByteBuffer

// The calls of a run go through the thread's `Scratch`, since JNA takes microseconds to pass a buffer.
// Arguments that are too large for it go the usual way.

private val SIZE = Scratch.SIZE.toUInt()

internal fun Machine.start(setup: Setup, prompt: FfiBody?, events: Boolean, checkpoints: Boolean): Runner {
    val scratch = Scratch.empty()
    if (!scratch.tryPut(FfiConverterOptionalTypeFfiBody, prompt)) {
        return Runner(this, setup, prompt, events, checkpoints)
    }
    return startInPlace(this, setup, scratch.address, SIZE, events, checkpoints)
}

/** Hands the core what has gathered in the mailbox. */
internal fun Runner.advance(mailbox: Mailbox): FfiProgress {
    val scratch = Scratch.empty()
    val inputs = mailbox.take(scratch.buffer)
    val fed = scratch.buffer.position().toUInt()
    if (!scratch.tryPut(FfiConverterSequenceTypeFfiInput, inputs)) return advance(inputs, scratch.written())
    val fits = advanceInPlace(this, scratch.address, SIZE, fed)
    return FfiConverterTypeFfiProgress.read(if (fits) scratch.whole() else ByteBuffer.wrap(takeOverflow(this)))
}

/** A request's body, unless its attempt is over. */
internal fun Machine.requestBody(attempt: UInt, length: UInt): ByteArray? {
    val scratch = Scratch.empty()
    val body = ByteArray(length.toInt())
    var offset = 0
    while (offset < body.size) {
        val copied = readRequestInPlace(this, attempt, offset.toUInt(), scratch.address, SIZE).toInt()
        if (copied == 0) return null
        scratch.whole().get(body, offset, copied)
        offset += copied
    }
    return body
}
