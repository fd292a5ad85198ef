#import "../common.typ": *

= Would a tool have foreseen real fixes?

#let run = "suggest-fixes"
#let halves = (development: "Development half", held-out: "Held-out half")
#let share(half, measure) = only(read-rows(run, "shares"), Group: halves.at(half), Measure: measure)
#let with-interval(row) = [#percent(int(row.Count) / int(row.Of)) #box[[#percent(float(row.Low)), #percent(float(row.High))]]]
#let counted(row) = [#count(int(row.Count)) of #count(int(row.Of))]

The scores above measure agreement with handlers as they stand. The study's purpose is another: to stop a long run from dying of an
exception that nobody foresaw. So we searched the history of the research repositories for commits that added a type to a
`try` statement's specific handlers and left its body alone. At each commit's parent we ran `catchwise suggest`, a linter. Its model is
trained on the wheels alone. It ranks classes by the views of @context, by a table of what common calls raise, and by what the project
catches elsewhere. Fixed rules then report a class if the handlers show that their author meant to survive its kind, as when they catch
another failure of the same call.

#let sizes = census(run, "held-out")
#let (developed, reported) = halves.keys().map(half => share(half, "Added types that were reported"))
#let ranked = share("held-out", "Added types among the first three")
#let flagged = share("held-out", "Statements with a missing handler")
#given(float(reported.High) < float(developed.Low), "the tool reports far fewer added types in the held-out half")
#given(float(ranked.Share) > 2 * float(reported.Share), "the tool ranks far more added types than it reports")
We developed the rules on half of the repositories, where they report #counted(developed) added types, or #with-interval(developed). That
does not carry over. In the other half, whose fixes guided no rule, #sizes.fixes fixes added #sizes.added_types types, and the tool reports #reported.Count, or
#with-interval(reported). It finds a type missing in #decimal(100 * float(flagged.Share), digits: 1)% of that half's statements. The added type is among the first
three that the handlers lack for #with-interval(ranked). The intervals come from a bootstrap over repositories, since one project often makes
the same fix many times. So the model ranks far more of these types than our rules can tell apart from the rest: nearly every body can raise
something that its handlers let pass, and most of that is meant to.
