package toolturn

import toolturn.ffi.FfiException

/**
 * Something could not be done, and nothing has changed.
 *
 * @property code The stable code, such as `bad_option`, the same in every language.
 */
open class ToolturnException(val code: String, message: String) : RuntimeException(message)

/** A run ended without an answer. The conversation in [result] can go on. */
class Stopped(val result: RunResult) : ToolturnException("stopped", result.toString())

/** What a tool throws to tell the model what to do differently. */
class ToolError(message: String, cause: Throwable? = null) : RuntimeException(message, cause)

/** Calls into the core, and gives its errors their public type. */
internal inline fun <T> core(call: () -> T): T = try {
    call()
} catch (error: FfiException.Refused) {
    throw ToolturnException(error.code, error.reason)
}

internal val Throwable.reason: String get() = message ?: javaClass.simpleName
