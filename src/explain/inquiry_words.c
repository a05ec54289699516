#include "explain/inquiry.h"

#include "base/buffer.h"
#include "kube/credential.h"

#include <ctype.h>

enum {
    LONGEST_QUOTE = 600
};

const char *inquiry_format(Inquiry *inquiry, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    Text text = text_format_list(inquiry->arena, format, arguments);
    va_end(arguments);
    return text.data;
}

static bool continues_character(char byte) {
    return ((unsigned char)byte & 0xC0) == 0x80;
}

const char *inquiry_quote(Inquiry *inquiry, Text text) {
    SCRATCH(scratch);
    // Before it is cut, since half of a secret would not be recognised.
    text = text_trim(credentials_hide(scratch, redact_text(scratch, inquiry->redactor, text)));
    Buffer line = {.arena = inquiry->arena};
    for (size_t index = 0; index < text.length; index++) {
        char byte = text.data[index];
        if (line.length >= LONGEST_QUOTE && !continues_character(byte)) {
            buffer_add_string(&line, "...");
            break;
        }
        if (byte && !isspace((unsigned char)byte)) {
            buffer_add_byte(&line, byte);
        } else if (line.length && line.data[line.length - 1] != ' ') {
            buffer_add_byte(&line, ' ');
        }
    }
    return buffer_text(&line).data;
}

const char *inquiry_quote_at(Inquiry *inquiry, const Value *value, const char *path) {
    return inquiry_quote(inquiry, value_text_at(value, path));
}

const char *inquiry_name(Inquiry *inquiry, ObjectId id) {
    return object_id_describe(inquiry->arena, id).data;
}

const char *inquiry_argument(Inquiry *inquiry, ObjectId id) {
    Text name = object_id_argument(inquiry->arena, id);
    if (!id.namespace.length) {
        return name.data;
    }
    return inquiry_format(inquiry, "%s -n %s", name.data, text_shell_word(inquiry->arena, id.namespace).data);
}

const char *inquiry_duration(Inquiry *inquiry, Milliseconds duration) {
    // Kubernetes keeps whole seconds.
    return duration < SECONDS(10) ? inquiry_format(inquiry, "%ds", (int)(duration / SECONDS(1)))
                                  : duration_format(inquiry->arena, duration).data;
}

const char *inquiry_suggest(Inquiry *inquiry, ObjectId missing) {
    Objects others = inquiry_list(inquiry, missing);
    Texts names = {0};
    for (size_t index = 0; index < others.count; index++) {
        VECTOR_PUSH(inquiry->arena, &names, others.items[index]->id.name);
    }
    Text nearest = texts_nearest(&names, missing.name);
    return nearest.length ? inquiry_format(inquiry, ": did you mean %.*s?", TEXT_ARG(nearest)) : "";
}

const char *inquiry_some(Inquiry *inquiry, const Texts *texts) {
    return texts_abridge(inquiry->arena, texts).data;
}

ObjectId workload_of(const Object *object) {
    const Value *owner = object_controller(object->value);
    if (!owner || !object_is(object, "Pod ReplicaSet.apps")) {
        return object->id;
    }
    ObjectId id = object_id_from_value(owner);
    id.namespace = object->id.namespace;
    Text hash = object_label(object->value, "pod-template-hash");
    if (object_id_is(id, "ReplicaSet.apps") && hash.length && text_ends_with(id.name, hash)) {
        id.kind = TEXT("Deployment");
        id.name = text_without_suffix(text_without_suffix(id.name, hash), TEXT("-"));
    }
    // A static pod is owned by its node.
    return object_id_is(id, "Node") ? object->id : id;
}
