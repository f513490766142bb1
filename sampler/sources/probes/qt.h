/* What is known of Qt: where it delivers an event, and what to call that. */
#pragma once

#include "base/cursor.h"
#include "bpf/probes_shared.h"
#include "symbolize/module.h"

/* Finds QCoreApplication::notifyInternal2. Returns ROLE_QT5 or ROLE_QT6, or 0 if the module is not QtCore. */
uint32_t qt_find_delivery(struct module *module, uint64_t *elf_address, uint64_t *size);

/* "Paint:QWidget", for the caller to free. */
char *qt_name_event(const struct qt_detail *detail);

/* The same for what the Python SDK calls "12:QWidget". Any other text stays as it is. */
char *qt_name_numbered_event(struct cursor numbered);
