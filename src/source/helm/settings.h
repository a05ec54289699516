// The --set family, with Helm's grammar: a.b[0].c=1,d={x,y}.
#pragma once

#include "source/helm/options.h"

// Gives the content that a path of --set-file stands for.
typedef bool SettingReader(Arena *arena, Text path, Text *content, Error *error);

// Changes `values`, a map that shares no nodes, in place. Errors name keys, and never a value.
bool settings_apply(Arena *arena, Value *values, Text setting, SettingForm form, SettingReader *read,
                    Error *error);
