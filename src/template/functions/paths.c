// Go's path package. These look at the text alone, never at files.
#include "template/call.h"

static Value *clean(TemplateCall *call, Text path) {
    bool absolute = text_starts_with(path, TEXT("/"));
    Texts names = {0};
    for (Text name; text_next(&path, '/', &name) && engine_spend(call->set, 1);) {
        bool up = text_is(name, "..");
        if (up && names.count && !text_is(names.items[names.count - 1], "..")) {
            names.count--;
        } else if (name.length && !text_is(name, ".") && !(up && absolute)) {
            VECTOR_PUSH(call->arena, &names, name);
        }
    }
    buffer_add_string(call_output(call), absolute ? "/" : (names.count ? "" : "."));
    buffer_add(call_output(call), text_join(call->arena, &names, TEXT("/")));
    return call_finish(call);
}

static size_t name_start(Text path) {
    size_t slash = text_find_last(path, TEXT("/"));
    return slash == TEXT_NOT_FOUND ? 0 : slash + 1;
}

static Value *run_clean(TemplateCall *call) {
    return clean(call, call_text(call, 0));
}

static Value *run_folder(TemplateCall *call) {
    Text path = call_text(call, 0);
    return clean(call, text_slice(path, 0, name_start(path)));
}

static Value *run_base(TemplateCall *call) {
    Text path = text_or(call_text(call, 0), TEXT("."));
    while (text_ends_with(path, TEXT("/"))) {
        path.length--;
    }
    return call_string(call, text_or(text_from(path, name_start(path)), TEXT("/")));
}

static Value *run_extension(TemplateCall *call) {
    Text name = text_from(call_text(call, 0), name_start(call_text(call, 0)));
    return call_string(call, text_from(name, text_find_last(name, TEXT("."))));
}

static Value *run_is_absolute(TemplateCall *call) {
    return template_boolean(text_starts_with(call_text(call, 0), TEXT("/")));
}

const TemplateFunction sprig_paths[] = {
    {"base", "s", run_base},
    {"osBase", "s", run_base},
    {"dir", "s", run_folder},
    {"osDir", "s", run_folder},
    {"clean", "s", run_clean},
    {"osClean", "s", run_clean},
    {"ext", "s", run_extension},
    {"osExt", "s", run_extension},
    {"isAbs", "s", run_is_absolute},
    {"osIsAbs", "s", run_is_absolute},
    {0},
};
