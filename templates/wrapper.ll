{% include "preamble.ll" %}
{%- for Wrapper { declaration, function } in wrappers %}

{{ declaration }}

{% include "function.ll" %}
{%- endfor %}
