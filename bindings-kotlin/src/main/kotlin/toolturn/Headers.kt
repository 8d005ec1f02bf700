package toolturn

import toolturn.ffi.FfiHeader

internal fun Map<String, String>.lower(): List<FfiHeader> = map { (name, value) -> FfiHeader(name, value) }

/** The values of a repeated name are joined. */
internal fun List<FfiHeader>.lift(): Map<String, String> = buildMap {
    for ((name, value) in this@lift) put(name, get(name)?.let { "$it,$value" } ?: value)
}
