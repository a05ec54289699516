// Which line of which template wrote a line of output.
#include "template/engine.h"

struct TemplateTrace {
    const TemplateSet *set;
    Text text;
    size_t count;
    Span spans[];
};

const TemplateTrace *engine_take_trace(TemplateSet *set, size_t first_span, size_t start, Text text) {
    size_t count = set->spans.count - first_span;
    TemplateTrace *trace = arena_grow(set->arena, NULL, 0, sizeof(TemplateTrace) + count * sizeof(Span));
    *trace = (TemplateTrace){set, text, count};
    for (size_t index = 0; index < count; index++) {
        trace->spans[index] = set->spans.items[first_span + index];
        trace->spans[index].offset -= (uint32_t)start;
    }
    return trace;
}

static Location locate_source(const TemplateSet *set, const char *position) {
    for (size_t index = 0; index < set->files.count; index++) {
        const SourceFile *file = set->files.items[index];
        if ((uintptr_t)position - (uintptr_t)file->content.data < file->content.length) {
            return syntax_location(file, position);
        }
    }
    return (Location){0};
}

// Without its indentation; the empty Text past the end.
static Text line_at(Text text, uint32_t number) {
    Text line = {0};
    for (uint32_t index = 0; index < number; index++) {
        if (!text_next(&text, '\n', &line)) {
            return (Text){0};
        }
    }
    return text_trim(line).length ? text_trim(line) : text_slice(line, 0, 0);
}

// An action may have indented what it included, and put a line break before it or trimmed one away.
static Location origin_in_included(const TemplateTrace *included, Text written_before, Text line) {
    uint32_t number = 1;
    for (size_t index = 0; index < written_before.length; index++) {
        number += written_before.data[index] == '\n';
    }
    uint32_t candidates[] = {text_starts_with(written_before, TEXT("\n")) ? number - 1 : number, number,
                             number + 1};
    for (size_t index = 0; index < COUNT_OF(candidates); index++) {
        if (text_equal(line_at(included->text, candidates[index]), line)) {
            return template_origin(included, candidates[index]);
        }
    }
    return (Location){0};
}

Location template_origin(const TemplateTrace *trace, uint32_t line) {
    Text content = line_at(trace->text, line);
    if (!content.data || !trace->count) {
        return (Location){0};
    }
    size_t offset = (size_t)(content.data - trace->text.data);
    const Span *span = trace->spans;
    while (span + 1 < trace->spans + trace->count && span[1].offset <= offset) {
        span++;
    }
    if (span->verbatim) {
        return locate_source(trace->set, span->source + (offset - span->offset));
    }
    Text before = text_slice(trace->text, span->offset, offset);
    Location inner = span->included ? origin_in_included(span->included, before, content) : (Location){0};
    return inner.file ? inner : locate_source(trace->set, span->source);
}
