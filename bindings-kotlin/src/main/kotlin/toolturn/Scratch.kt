package toolturn

import com.sun.jna.Native
import com.sun.jna.Pointer
import toolturn.ffi.FfiConverter
import java.nio.Buffer
import java.nio.ByteBuffer

/** A thread's native buffer, which the core reads and writes in place. Never suspend while using it. */
internal class Scratch private constructor() {
    val buffer: ByteBuffer = ByteBuffer.allocateDirect(SIZE)
    val address: ULong = Pointer.nativeValue(Native.getDirectBufferPointer(buffer)).toULong()

    /** Appends a value, if it is sure to fit. */
    fun <T> tryPut(converter: FfiConverter<T, *>, value: T): Boolean =
        (converter.allocationSize(value) <= buffer.remaining().toULong()).also {
            if (it) converter.write(value, buffer)
        }

    // `ByteBuffer`'s own `clear` and `flip` are missing from Java 8 and older Android.
    fun whole(): ByteBuffer = buffer.also { (it as Buffer).clear() }

    fun written(): ByteBuffer = buffer.also { (it as Buffer).flip() }

    companion object {
        const val SIZE = 128 * 1024

        private val ofThread =
            object : ThreadLocal<Scratch>() {
                override fun initialValue(): Scratch = Scratch()
            }

        fun empty(): Scratch = ofThread.get().apply { whole() }
    }
}
