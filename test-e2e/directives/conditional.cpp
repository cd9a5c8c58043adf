// Part of a command can depend on a feature.
// RUN: %{build} -fsyntax-only %if windows %{ -DON_WINDOWS=1 %} %else %{ -DON_WINDOWS=0 %}

#ifdef _WIN32
static_assert(ON_WINDOWS);
#else
static_assert(!ON_WINDOWS);
#endif
