{% include "preamble.ll" %}

!clcgen.profile = !{!0}
!0 = !{!"clcgen profile", !"{{ json }}"}
