// What databases can open of the data that another version of them wrote.
#pragma once

#include "base/text.h"

typedef struct EngineJump {
    const char *engine; // "PostgreSQL"
    Text before;        // versions, as the tags have them
    Text after;
    const char *problem; // NULL where the data opens, or the images say nothing
    bool certain;
} EngineJump;

EngineJump engine_jump(Arena *arena, Text old_image, Text new_image);
