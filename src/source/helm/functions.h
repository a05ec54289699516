// The template functions that Helm adds to Sprig. Their context is a RenderState.
#pragma once

#include "source/helm/render.h"
#include "template/function.h"

typedef struct RenderState {
    const Renderer *renderer;
    Rendering *rendering;
    Text prefix; // of the values of the chart whose file is running: "child.grandchild."
} RenderState;

extern const TemplateFunction helm_functions[];

#define STAND_IN_PEM "-----BEGIN STAND-IN "

// In place of Sprig's random functions, where Renderer.stand_in is set.
extern const TemplateFunction helm_stand_ins[];

// The setting that a template's path such as .Values.a.b means; empty if it means none.
Text functions_setting_name(Arena *arena, const RenderState *state, Text path);

// Helm removes Go's "<no value>" from the output of each file and of `tpl`.
Text functions_without_no_value(Arena *arena, Text text);
