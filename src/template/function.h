// For writing template functions, and Go types with fields and methods.
#pragma once

#include "template/template.h"

// Value.flavor: which Go type a value has, where its kind allows several.
typedef enum Flavor {
    FLAVOR_PLAIN,    // bool, int64, float64, string, []any, map[string]any
    FLAVOR_INT,      // an integer: int
    FLAVOR_UINT64,   // an integer, whose bits are read as unsigned
    FLAVOR_UINT8,    // an integer
    FLAVOR_DURATION, // an integer: time.Duration
    FLAVOR_MONTH,    // an integer: time.Month
    FLAVOR_WEEKDAY,  // an integer: time.Weekday
    FLAVOR_BYTES,    // a string: []byte
    FLAVOR_STRINGS,  // []string or map[string]string
    FLAVOR_INTS,     // []int
    FLAVOR_LISTS,    // [][]any
    FLAVOR_NAMED,    // and above: a list or map of a type in TemplateOptions.types
    // Added to the flavor of an empty list, map or []byte that is nil in Go, and so null in JSON and YAML.
    FLAVOR_NIL = 0x80,
} Flavor;

typedef struct TemplateCall {
    TemplateSet *set;
    Arena *arena;
    void *context;   // from TemplateOptions
    Value *receiver; // of a method
    // They fit the signature and are never NULL; nil has the kind VALUE_NULL. The array is short-lived.
    Value **arguments;
    size_t count;
    const TemplateFunction *function;
    // The rest is the engine's.
    const struct Node *command;
    const struct Node *piped;
    Value *dot;
    size_t text_start;
    bool printed;
} TemplateCall;

// A table of these ends with a zeroed entry. The signature has a letter for each parameter, and a final `*`
// lets the last one repeat or be left out:
//   s string   b bool   i int   I int64   u uint32   f float64   t time.Time   d time.Duration
//   m map[string]any    l []any    S []string
//   v anything
//   p anything, M map[string]any: as v and m, but only passed on or looked into, so not "read whole"
struct TemplateFunction {
    const char *name;
    const char *signature;
    // Returns NULL only after template_fail, or after a function of this header has failed.
    Value *(*run)(TemplateCall *call);
    int variant; // lets one C function serve several names: call->function->variant
};

typedef struct TemplateField {
    const char *name;
    const char *json_name; // NULL: the same as `name`
    bool omit_empty;
} TemplateField;

// A struct (VALUE_OPAQUE), or a named map or slice (FLAVOR_NAMED). Every member but the name is optional.
struct TemplateType {
    // As %T prints it. A leading `*` makes a struct a pointer to one.
    const char *name;
    // A method hides a field or key of the same name. One called String is used for printing.
    const TemplateFunction *methods;
    // A struct's exported fields in order, ending with a zeroed entry; see template_new_struct.
    const TemplateField *fields;
    // Go's MarshalJSON: what stands for the value in JSON and YAML.
    Value *(*marshal)(Arena *arena, const Value *value);
    // Of a named map or slice: FLAVOR_PLAIN for any, FLAVOR_STRINGS for string, FLAVOR_BYTES for []byte.
    Flavor element;
};

// `fields` is a map by the fields' Go names, and is afterwards found in `opaque.data`.
Value *template_new_struct(Arena *arena, const TemplateType *type, Value *fields);

// Shared constants, which must not be changed.
Value *template_nil(void);
Value *template_boolean(bool boolean);

Value *template_new_int(Arena *arena, int64_t integer);
Value *template_new_bytes(Arena *arena, Text bytes);
Value *template_new_strings(Arena *arena, const Texts *texts);

// Stops the render with an error at this call. Returns NULL.
PRINTF_LIKE(2) Value *template_fail(TemplateCall *call, const char *format, ...);

// Runs a named template and returns its output as a string: Helm's `include`.
Value *template_include(TemplateCall *call, Text name, Value *dot);

// Parses `text` (once for each distinct text), runs it and returns its output: Helm's `tpl`. It sees the
// set's templates; what it defines is seen only while it runs.
Value *template_run_text(TemplateCall *call, Text text, Value *dot);

// Runs the stock function `name`, even where a later table overrides it. The arguments must fit its
// signature.
Value *template_delegate(TemplateCall *call, const char *name, Value **arguments, size_t count);

// Where the call stands in a file. Inside template_run_text, that is where the text was run from.
Location template_call_location(const TemplateCall *call);

// The calls that led to this one, innermost first.
TemplateStack template_call_stack(const TemplateCall *call);

// An argument as a path from the root, such as ".Values.a.b", also where it was piped in or reached through
// `with` or a variable. Where the root is unknown, the path as written; empty if the argument is no path.
Text template_argument_path(const TemplateCall *call, size_t index);

// Says that the result draws on randomness or the clock.
void template_mark_unrepeatable(TemplateCall *call);

// Call before building a result whose size the template chose. False, having failed, if it is too large.
bool template_afford(TemplateCall *call, size_t count, size_t size);

// The value as toJson sees it: a tree for json_write and yaml_write, with no struct, []byte or cycle.
// It shares nodes with the value. NULL on failure.
const Value *template_marshal(TemplateCall *call, const Value *value);
