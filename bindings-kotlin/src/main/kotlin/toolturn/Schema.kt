@file:OptIn(ExperimentalSerializationApi::class)

package toolturn

import kotlinx.serialization.ExperimentalSerializationApi
import kotlinx.serialization.SerialInfo
import kotlinx.serialization.descriptors.PolymorphicKind
import kotlinx.serialization.descriptors.PrimitiveKind
import kotlinx.serialization.descriptors.SerialDescriptor
import kotlinx.serialization.descriptors.SerialKind
import kotlinx.serialization.descriptors.StructureKind
import kotlinx.serialization.descriptors.elementDescriptors
import kotlinx.serialization.descriptors.elementNames
import kotlinx.serialization.descriptors.nonNullOriginal
import kotlinx.serialization.json.JsonArray
import kotlinx.serialization.json.JsonClassDiscriminator
import kotlinx.serialization.json.JsonElement
import kotlinx.serialization.json.JsonObject
import kotlinx.serialization.json.JsonPrimitive
import kotlinx.serialization.serializer

/** Tells the model what a property or a class means. */
@SerialInfo
@Target(AnnotationTarget.PROPERTY, AnnotationTarget.CLASS)
annotation class Description(val value: String)

/** Bounds a number, both ends included. */
@SerialInfo
@Target(AnnotationTarget.PROPERTY)
annotation class Range(val min: Long = Long.MIN_VALUE, val max: Long = Long.MAX_VALUE)

/** The JSON Schema of a `@Serializable` type. Properties are required unless they have a default. */
inline fun <reified T> schemaOf(): JsonObject = schemaOf(serializer<T>().descriptor)

/** The JSON Schema of what a descriptor describes, with properties in the order of declaration. */
fun schemaOf(descriptor: SerialDescriptor): JsonObject = SchemaWriter().document(descriptor)

private class SchemaWriter {
    private val enclosing = mutableListOf<SerialDescriptor>()

    /** The types that contain themselves, which are written once under `$defs`. */
    private val recursive = mutableListOf<SerialDescriptor>()

    fun document(root: SerialDescriptor): JsonObject {
        val schema = inPlace(root.nonNullOriginal)
        val definitions = mutableMapOf<String, JsonElement>()
        while (definitions.size < recursive.size) {
            definitions["type${definitions.size}"] = inPlace(recursive[definitions.size])
        }
        return if (definitions.isEmpty()) schema else schema + schema("\$defs" to JsonObject(definitions))
    }

    private fun of(type: SerialDescriptor): JsonObject = when {
        type.isNullable -> anyOf(listOf(of(type.nonNullOriginal), typed("null")))
        type in enclosing || type in recursive -> reference(type)
        else -> inPlace(type)
    }

    private fun reference(type: SerialDescriptor): JsonObject {
        if (type !in recursive) recursive += type
        return schema("\$ref" to JsonPrimitive("#/\$defs/type${recursive.indexOf(type)}"))
    }

    private fun inPlace(type: SerialDescriptor): JsonObject {
        val isClass = type.kind == StructureKind.CLASS || type.kind == PolymorphicKind.SEALED
        if (isClass) enclosing += type
        val schema = builtIn[type.serialName] ?: if (type.isInline) of(type.getElementDescriptor(0)) else byKind(type)
        if (isClass) enclosing -= type
        return schema + keywords(type.annotations)
    }

    private fun byKind(type: SerialDescriptor): JsonObject = when (type.kind) {
        PrimitiveKind.STRING, PrimitiveKind.CHAR -> typed("string")
        PrimitiveKind.BOOLEAN -> typed("boolean")
        PrimitiveKind.BYTE, PrimitiveKind.SHORT, PrimitiveKind.INT, PrimitiveKind.LONG -> typed("integer")
        PrimitiveKind.FLOAT, PrimitiveKind.DOUBLE -> typed("number")
        SerialKind.ENUM -> oneOf(type.elementNames)
        StructureKind.LIST -> typed("array", "items" to of(type.getElementDescriptor(0)))
        StructureKind.MAP -> typed("object", "additionalProperties" to of(type.getElementDescriptor(1)))
        StructureKind.CLASS, StructureKind.OBJECT -> record(type, emptyMap())
        PolymorphicKind.SEALED -> variants(type)
        PolymorphicKind.OPEN, SerialKind.CONTEXTUAL -> throw ToolturnException(
            "bad_option",
            "${type.serialName} has no fixed shape: use a sealed type, or give the tool an `inputSchema`",
        )
    }

    private fun record(type: SerialDescriptor, tag: Map<String, JsonObject>): JsonObject {
        val indices = 0 until type.elementsCount
        val properties =
            indices.associate {
                type.getElementName(it) to of(type.getElementDescriptor(it)) + keywords(type.getElementAnnotations(it))
            }
        val required = tag.keys + indices.filterNot(type::isElementOptional).map(type::getElementName)
        return typed(
            "object",
            "properties" to JsonObject(tag + properties),
            "required" to JsonArray(required.map(::JsonPrimitive)),
            "additionalProperties" to JsonPrimitive(false),
        )
    }

    private fun variants(type: SerialDescriptor): JsonObject {
        val named = type.annotations.filterIsInstance<JsonClassDiscriminator>().firstOrNull()
        val tag = named?.discriminator ?: "type"
        val variants = type.getElementDescriptor(1).elementDescriptors
        return anyOf(variants.map { record(it, mapOf(tag to oneOf(listOf(it.serialName)))) + keywords(it.annotations) })
    }
}

private fun keywords(annotations: List<Annotation>): JsonObject {
    val keywords = mutableMapOf<String, JsonElement>()
    for (annotation in annotations) {
        if (annotation is Description) keywords["description"] = JsonPrimitive(annotation.value)
        if (annotation !is Range) continue
        if (annotation.min != Long.MIN_VALUE) keywords["minimum"] = JsonPrimitive(annotation.min)
        if (annotation.max != Long.MAX_VALUE) keywords["maximum"] = JsonPrimitive(annotation.max)
    }
    return JsonObject(keywords)
}

private fun schema(vararg keywords: Pair<String, JsonElement>): JsonObject = JsonObject(mapOf(*keywords))

private fun typed(type: String, vararg keywords: Pair<String, JsonElement>): JsonObject =
    schema("type" to JsonPrimitive(type), *keywords)

private fun oneOf(names: Iterable<String>): JsonObject =
    typed("string", "enum" to JsonArray(names.map(::JsonPrimitive)))

private fun anyOf(choices: List<JsonObject>): JsonObject = schema("anyOf" to JsonArray(choices))

/** Types whose descriptors do not tell their JSON. */
private val builtIn: Map<String, JsonObject> =
    mapOf(
        "kotlinx.serialization.json.JsonElement" to schema(),
        "kotlinx.serialization.json.JsonPrimitive" to
            anyOf(listOf("string", "number", "boolean", "null").map { typed(it) }),
        "kotlinx.serialization.json.JsonObject" to typed("object"),
        "kotlinx.serialization.json.JsonArray" to typed("array"),
    ) +
        listOf("UByte", "UShort", "UInt", "ULong").associate {
            "kotlin.$it" to
                typed("integer", "minimum" to JsonPrimitive(0))
        }
