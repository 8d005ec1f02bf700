package toolturn

import kotlinx.serialization.ExperimentalSerializationApi
import kotlinx.serialization.json.Json
import kotlinx.serialization.json.JsonElement
import kotlinx.serialization.json.JsonNamingStrategy
import kotlinx.serialization.json.JsonObject

/** Reads and writes the core's own JSON. */
@OptIn(ExperimentalSerializationApi::class)
internal val coreJson: Json =
    Json {
        namingStrategy = JsonNamingStrategy.SnakeCase
        ignoreUnknownKeys = true
        encodeDefaults = true
    }

/** Reads tools' input and writes their results. The core has checked the input against its schema. */
@PublishedApi
internal val toolJson: Json =
    Json {
        encodeDefaults = true
        ignoreUnknownKeys = true
    }

internal fun parse(json: String): JsonElement = Json.parseToJsonElement(json)

internal operator fun JsonObject.plus(other: JsonObject): JsonObject = JsonObject(toMap() + other.toMap())
