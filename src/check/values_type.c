#include "check/rule.h"

const Rule values_type_rule = {
    .id = "values-type",
    .summary = "a value is a scalar where the chart has a table, or the reverse",
    .explanation = "Helm prints one line of warning when it cannot merge a value with the chart's default, "
                   "and goes on. The setting is then ignored or reaches the templates in a shape that they "
                   "do not expect. This often follows a chart version that restructured its values.",
    .example = "# the chart's values.yaml\n"
               "env: {}\n"
               "# site-values.yaml\n"
               "env: HTTP_PROXY=proxy.example:3128\n",
    .remedy = "Write the value in the shape that the chart's values.yaml has.",
};
