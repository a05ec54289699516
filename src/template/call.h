// Shorthand for the functions in this folder.
#pragma once

#include "template/engine.h"
#include "template/tables.h"
#include "template/types.h"

static inline Text call_text(const TemplateCall *call, size_t index) {
    return call->arguments[index]->text;
}

static inline int64_t call_integer(const TemplateCall *call, size_t index) {
    return call->arguments[index]->integer;
}

static inline int call_variant(const TemplateCall *call) {
    return call->function->variant;
}

static inline Value *call_string(const TemplateCall *call, Text text) {
    return value_new_string(call->arena, text);
}

// A function builds a string by adding to this buffer and returning call_finish. Where the result is only
// printed, it is then already in its place.
static inline Buffer *call_output(const TemplateCall *call) {
    return &call->set->output;
}

Value *call_finish(TemplateCall *call);

// What the function has added so far, valid until it adds more.
Text call_written(TemplateCall *call);

// Moves that to the arena.
Text call_take(TemplateCall *call);

// Any value as Sprig makes a string of it. Check `call->set->failed` before going on for long.
Text call_to_text(TemplateCall *call, const Value *value);

// Counts a call that takes a tenth of a second by design. False, having failed, if there were too many.
bool call_slow(TemplateCall *call);

// Fails with "cannot DOING .Values.a: it is a string", of the argument at `index`. Returns NULL.
Value *call_refuse(TemplateCall *call, size_t index, const char *doing);

// These two fail where the list grows past the limits.
Value *call_new_list(TemplateCall *call, size_t capacity, unsigned flavor);
bool call_push_string(TemplateCall *call, Value *list, Text text);
