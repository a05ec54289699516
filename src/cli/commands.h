// Every command, each defined in a file named after it.
#pragma once

#include "cli/command.h"

extern const Command render_command;
extern const Command check_command;
extern const Command plan_command;
extern const Command apply_command;
extern const Command status_command;
extern const Command list_command;
extern const Command history_command;
extern const Command rollback_command;
extern const Command uninstall_command;
extern const Command images_command;
extern const Command pack_command;
extern const Command push_command;
extern const Command update_command;
extern const Command import_command;
extern const Command explain_command;
extern const Command operator_command;
extern const Command nodes_command;
extern const Command why_command;
extern const Command support_command;
extern const Command ui_command;
extern const Command completion_command;
