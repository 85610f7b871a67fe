package proto

// A multi or multiRead, request or reply, is a run of steps. Each is a header and a body:
//
//	op int32 | done bool | code int32
//
// A header with done set ends the run. Requests carry -1 for the code.

// AppendStepRequest appends the header of a step in a request.
func AppendStepRequest(dst []byte, op Op) []byte { return appendStepHeader(dst, op, false, -1) }

// AppendStepResult appends the header of a step that succeeded.
func AppendStepResult(dst []byte, op Op) []byte { return appendStepHeader(dst, op, false, OK) }

// AppendStepError appends the whole result of a step that failed or was not carried out.
func AppendStepError(dst []byte, code Code) []byte {
	return AppendInt32(appendStepHeader(dst, OpError, false, code), code)
}

// AppendStepsEnd appends the header that ends a run.
func AppendStepsEnd(dst []byte) []byte { return appendStepHeader(dst, OpError, true, -1) }

func appendStepHeader(dst []byte, op Op, done bool, code Code) []byte {
	return AppendInt32(AppendBool(AppendInt32(dst, op), done), code)
}

// Step reads a step's header. It returns false at the end of the run, and after a failure.
func (r *Reader) Step() (op Op, ok bool) {
	op = Op(r.Int32())
	done := r.Bool()
	r.Int32() // an error result repeats this code as its body
	return op, !done && !r.failed
}

// WriteStep reads the next step of a multi request into w, or returns false as Step does.
func (r *Reader) WriteStep(w *Write) bool {
	op, ok := r.Step()
	if !ok {
		return false
	}
	r.Write(op, w)
	// These fail the whole request in ZooKeeper, whatever the steps before them would have done.
	badMode := op != OpCreateTTL && (!w.Mode.Valid() || w.Mode.HasTTL())
	if op == OpSetACL || op == OpDeleteContainer || w.Path == nil || badMode {
		r.Fail()
	}
	return !r.failed
}
