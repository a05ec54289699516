// The stock template functions, for TemplateOptions.functions:
//
//     static const TemplateFunction *const functions[] = {TEMPLATE_SPRIG, TEMPLATE_FORMATS, mine, NULL};
#pragma once

#include "template/function.h"

// Sprig, without env and expandenv. getHostByName answers "" and contacts nothing.
#define TEMPLATE_SPRIG                                                                                       \
    sprig_strings, sprig_cases, sprig_numbers, sprig_decimals, sprig_json, sprig_lists, sprig_dicts,         \
        sprig_logic, sprig_encodings, sprig_paths, sprig_urls, sprig_patterns, sprig_versions, sprig_dates,  \
        sprig_random, sprig_secrets, sprig_certificates

// Helm's toYaml, fromYaml, toJson, toToml and their relatives. They override Sprig's.
#define TEMPLATE_FORMATS helm_formats

// What genCA and its relatives give: a struct of Cert and Key.
extern const TemplateType sprig_certificate_type;

extern const TemplateFunction sprig_strings[];
extern const TemplateFunction sprig_cases[];
extern const TemplateFunction sprig_numbers[];
extern const TemplateFunction sprig_decimals[];
extern const TemplateFunction sprig_json[];
extern const TemplateFunction sprig_lists[];
extern const TemplateFunction sprig_dicts[];
extern const TemplateFunction sprig_logic[];
extern const TemplateFunction sprig_encodings[];
extern const TemplateFunction sprig_paths[];
extern const TemplateFunction sprig_urls[];
extern const TemplateFunction sprig_patterns[];
extern const TemplateFunction sprig_versions[];
extern const TemplateFunction sprig_dates[];
extern const TemplateFunction sprig_random[];
extern const TemplateFunction sprig_secrets[];
extern const TemplateFunction sprig_certificates[];
extern const TemplateFunction helm_formats[];
