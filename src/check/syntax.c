#include "check/rule.h"

const Rule syntax_rule = {
    .id = "syntax",
    .summary = "YAML, JSON or a template does not parse or run",
    .explanation = "A file cannot be read, a template fails, or a document is not a Kubernetes object. The "
                   "release is then incomplete, so nothing is concluded from an object's absence and nothing "
                   "is written. A key that stands twice in one mapping is a warning: the later value wins, "
                   "as it does in kubectl.",
    .example = "metadata:\n"
               "  name: web\n"
               "   labels: {app: web}   # indented one column too far\n",
    .remedy = "Correct the line that the finding points at. For a chart, `refit render` shows what the "
              "templates produce.",
};
