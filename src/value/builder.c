#include "value/builder.h"

static Location unresolved(const Value *value) {
    return (Location){value->file, value->line, value->column};
}

void builder_close(Builder *builder, Value *container, size_t first) {
    value_reserve(builder->arena, container, builder->stack.count - first);
    for (size_t index = first; index < builder->stack.count; index++) {
        Member child = builder->stack.items[index];
        if (container->kind == VALUE_LIST) {
            value_push(builder->arena, container, child.value);
            continue;
        }
        const Value *old = value_exchange(builder->arena, container, child.key, child.value);
        if (old && builder->repeated) {
            VECTOR_PUSH(builder->arena, builder->repeated,
                        (RepeatedKey){child.key, unresolved(old), unresolved(child.value)});
        }
    }
    builder->stack.count = first;
}
