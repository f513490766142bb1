#include "sampler/sources/probes/qt.h"

#include <ctype.h>
#include <string.h>

#include "base/memory.h"
#include "profile/profile.h"
#include "symbolize/names/demangle.h"

enum {
    FIRST_USER_TYPE = 1000,
    MAX_TYPE_DIGITS = 5,
};

/* QEvent::Type, in which Qt 5 and 6 agree. */
// clang-format off
static const char *const type_names[] = {
    [0] = "None", [1] = "Timer", [2] = "MouseButtonPress", [3] = "MouseButtonRelease", [4] = "MouseButtonDblClick",
    [5] = "MouseMove", [6] = "KeyPress", [7] = "KeyRelease", [8] = "FocusIn", [9] = "FocusOut", [10] = "Enter",
    [11] = "Leave", [12] = "Paint", [13] = "Move", [14] = "Resize", [15] = "Create", [16] = "Destroy", [17] = "Show",
    [18] = "Hide", [19] = "Close", [20] = "Quit", [21] = "ParentChange", [22] = "ThreadChange", [23] = "FocusAboutToChange",
    [24] = "WindowActivate", [25] = "WindowDeactivate", [26] = "ShowToParent", [27] = "HideToParent", [31] = "Wheel",
    [33] = "WindowTitleChange", [34] = "WindowIconChange", [35] = "ApplicationWindowIconChange",
    [36] = "ApplicationFontChange", [37] = "ApplicationLayoutDirectionChange", [38] = "ApplicationPaletteChange",
    [39] = "PaletteChange", [40] = "Clipboard", [42] = "Speech", [43] = "MetaCall", [50] = "SockAct",
    [51] = "ShortcutOverride", [52] = "DeferredDelete", [60] = "DragEnter", [61] = "DragMove", [62] = "DragLeave",
    [63] = "Drop", [64] = "DragResponse", [68] = "ChildAdded", [69] = "ChildPolished", [71] = "ChildRemoved",
    [73] = "ShowWindowRequest", [74] = "PolishRequest", [75] = "Polish", [76] = "LayoutRequest", [77] = "UpdateRequest",
    [78] = "UpdateLater", [79] = "EmbeddingControl", [80] = "ActivateControl", [81] = "DeactivateControl",
    [82] = "ContextMenu", [83] = "InputMethod", [87] = "TabletMove", [88] = "LocaleChange", [89] = "LanguageChange",
    [90] = "LayoutDirectionChange", [91] = "Style", [92] = "TabletPress", [93] = "TabletRelease", [94] = "OkRequest",
    [95] = "HelpRequest", [96] = "IconDrag", [97] = "FontChange", [98] = "EnabledChange", [99] = "ActivationChange",
    [100] = "StyleChange", [101] = "IconTextChange", [102] = "ModifiedChange", [103] = "WindowBlocked",
    [104] = "WindowUnblocked", [105] = "WindowStateChange", [106] = "ReadOnlyChange", [109] = "MouseTrackingChange",
    [110] = "ToolTip", [111] = "WhatsThis", [112] = "StatusTip", [113] = "ActionChanged", [114] = "ActionAdded",
    [115] = "ActionRemoved", [116] = "FileOpen", [117] = "Shortcut", [118] = "WhatsThisClicked", [120] = "ToolBarChange",
    [121] = "ApplicationActivate", [122] = "ApplicationDeactivate", [123] = "QueryWhatsThis",
    [124] = "EnterWhatsThisMode", [125] = "LeaveWhatsThisMode", [126] = "ZOrderChange", [127] = "HoverEnter",
    [128] = "HoverLeave", [129] = "HoverMove", [131] = "ParentAboutToChange", [132] = "WinEventAct",
    [150] = "EnterEditFocus", [151] = "LeaveEditFocus", [152] = "AcceptDropsChange", [154] = "ZeroTimerEvent",
    [155] = "GraphicsSceneMouseMove", [156] = "GraphicsSceneMousePress", [157] = "GraphicsSceneMouseRelease",
    [158] = "GraphicsSceneMouseDoubleClick", [159] = "GraphicsSceneContextMenu", [160] = "GraphicsSceneHoverEnter",
    [161] = "GraphicsSceneHoverMove", [162] = "GraphicsSceneHoverLeave", [163] = "GraphicsSceneHelp",
    [164] = "GraphicsSceneDragEnter", [165] = "GraphicsSceneDragMove", [166] = "GraphicsSceneDragLeave",
    [167] = "GraphicsSceneDrop", [168] = "GraphicsSceneWheel", [169] = "KeyboardLayoutChange",
    [170] = "DynamicPropertyChange", [171] = "TabletEnterProximity", [172] = "TabletLeaveProximity",
    [173] = "NonClientAreaMouseMove", [174] = "NonClientAreaMouseButtonPress",
    [175] = "NonClientAreaMouseButtonRelease", [176] = "NonClientAreaMouseButtonDblClick", [177] = "MacSizeChange",
    [178] = "ContentsRectChange", [179] = "MacGLWindowChange", [180] = "FutureCallOut", [181] = "GraphicsSceneResize",
    [182] = "GraphicsSceneMove", [183] = "CursorChange", [184] = "ToolTipChange", [185] = "NetworkReplyUpdated",
    [186] = "GrabMouse", [187] = "UngrabMouse", [188] = "GrabKeyboard", [189] = "UngrabKeyboard",
    [191] = "MacGLClearDrawable", [192] = "StateMachineSignal", [193] = "StateMachineWrapped", [194] = "TouchBegin",
    [195] = "TouchUpdate", [196] = "TouchEnd", [197] = "NativeGesture", [198] = "Gesture",
    [199] = "RequestSoftwareInputPanel", [200] = "CloseSoftwareInputPanel", [202] = "GestureOverride",
    [203] = "WinIdChange", [204] = "ScrollPrepare", [205] = "Scroll", [206] = "Expose", [207] = "InputMethodQuery",
    [208] = "OrientationChange", [209] = "TouchCancel", [210] = "ThemeChange", [211] = "SockClose",
    [212] = "PlatformPanel", [213] = "StyleAnimationUpdate", [214] = "ApplicationStateChange",
    [215] = "WindowChangeInternal", [216] = "ScreenChangeInternal", [217] = "PlatformSurface", [218] = "Pointer",
    [219] = "TabletTrackingChange", [220] = "GraphicsSceneLeave", [221] = "WindowAboutToChangeInternal",
    [222] = "DevicePixelRatioChange", [223] = "ChildWindowAdded", [224] = "ChildWindowRemoved",
    [225] = "ParentWindowAboutToChange", [226] = "ParentWindowChange"
};
// clang-format on

uint32_t qt_find_delivery(struct module *module, uint64_t *elf_address, uint64_t *size)
{
    if (!names_find_symbol(module->names, "_ZN16QCoreApplication15notifyInternal2EP7QObjectP6QEvent", elf_address,
                           size))
        return 0;
    uint64_t clone_address, clone_size;
    return names_find_symbol(module->names, "_ZNK6QEvent5cloneEv", &clone_address, &clone_size) ? ROLE_QT6 : ROLE_QT5;
}

/* PyQt derives a class such as sipQWidget from each one that it wraps, and PySide one such as QWidgetWrapper. */
static char *without_binding(const char *name)
{
    static const char suffix[] = "Wrapper";
    size_t length = strlen(name);
    if (strncmp(name, "sip", 3) == 0 && isupper((unsigned char)name[3]))
        return must_strdup(name + 3);
    bool is_derived = *name == 'Q' && length > strlen(suffix) && strcmp(name + length - strlen(suffix), suffix) == 0;
    return must_strndup(name, is_derived ? length - strlen(suffix) : length);
}

static char *name_class(const struct qt_detail *detail)
{
    AUTO_FREE char *text = must_strndup(detail->class_name, strnlen(detail->class_name, sizeof detail->class_name - 1));
    if (detail->is_python_class)
        return must_strdup(strrchr(text, '.') ? strrchr(text, '.') + 1 : text);
    /* A star marks a class that is local to its file. */
    AUTO_FREE char *symbol = must_format("_Z%s", text + (*text == '*'));
    AUTO_FREE char *name = symbol_demangle(symbol);
    return symbol_is_mangled(name) ? must_strdup(FRAME_NAME_UNKNOWN) : without_binding(name);
}

static char *name_event(unsigned type, const char *receiver)
{
    if (type < COUNT_OF(type_names) && type_names[type])
        return must_format("%s:%s", type_names[type], receiver);
    if (type == FIRST_USER_TYPE)
        return must_format("User:%s", receiver);
    return type > FIRST_USER_TYPE ? must_format("User+%u:%s", type - FIRST_USER_TYPE, receiver)
                                  : must_format("Event%u:%s", type, receiver);
}

char *qt_name_event(const struct qt_detail *detail)
{
    AUTO_FREE char *receiver = name_class(detail);
    return name_event(detail->event_type, receiver);
}

char *qt_name_numbered_event(struct cursor numbered)
{
    AUTO_FREE char *text = must_format("%.*s", (int)cursor_left(numbered), (const char *)numbered.next ?: "");
    size_t digits = strspn(text, "0123456789");
    if (!digits || digits > MAX_TYPE_DIGITS || text[digits] != ':')
        return TAKE_POINTER(text);
    return name_event((unsigned)strtoul(text, NULL, 10), text + digits + 1);
}
