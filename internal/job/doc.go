// Package job is the model that all of qstream shares. It imports only the standard library.
//
//	record ─▶ Event ─┬▶ Run ─▶ Bill ─▶ job document
//	                 └▶ Live ─▶ Usage ─▶ rungs
//
// A record is one entry of the accounting log. An [Event] is what it means, in the same words for
// OpenPBS, PBS Pro and Torque.
//
// A [Run] is one attempt of a job that is over: phases in time, each with an [Allocation] on some
// hosts. A [Bill] is its price, as a list of charges.
//
// A [Live] job waits or runs now, and [Usage] is what one user's live jobs hold.
//
// A [Source] is the server whose log all of these come from, and a [Position] is a place in that log.
//
// Times are epoch seconds, as in the log.
package job
