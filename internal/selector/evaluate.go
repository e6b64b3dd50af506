package selector

import (
	"encoding/hex"
	"strings"

	"raftmq/mq"
)

// An evaluator gives the value of part of a selector for one message.
type evaluator func(*mq.Message) value

func constant(v value) evaluator { return func(*mq.Message) value { return v } }

func property(name string) evaluator {
	return func(m *mq.Message) value { return propertyOf(m.Properties[name]) }
}

// junction is OR when TRUE decides it, and AND when FALSE does.
func junction(decisive bool, terms []evaluator) evaluator {
	return func(m *mq.Message) value {
		result := boolOf(!decisive)
		for _, term := range terms {
			switch v := term(m); {
			case v.is(decisive):
				return v
			case v.kind != boolKind:
				result = null
			}
		}
		return result
	}
}

func not(condition evaluator) evaluator {
	return func(m *mq.Message) value {
		if v := condition(m); v.kind == boolKind {
			return boolOf(v.is(false))
		}
		return null
	}
}

func comparison(left evaluator, wanted outcome, right evaluator) evaluator {
	return func(m *mq.Message) value { return compare(left(m), right(m)).among(wanted) }
}

// between evaluates its subject once, or nesting would double the work at each
// level.
func between(subject, low, high evaluator, negated bool) evaluator {
	toLow, toHigh := greater|equal, less|equal // and both must hold
	if negated {
		toLow, toHigh = less, greater // and either must
	}
	return func(m *mq.Message) value {
		v := subject(m)
		a, b := compare(v, low(m)).among(toLow), compare(v, high(m)).among(toHigh)
		switch {
		case a.is(negated) || b.is(negated):
			return boolOf(negated)
		case a == null || b == null:
			return null
		}
		return boolOf(!negated)
	}
}

func in(subject evaluator, list []value, negated bool) evaluator {
	return func(m *mq.Message) value {
		v := subject(m)
		var seen outcome
		for _, member := range list {
			if seen |= compare(v, member); seen&(equal|same) != 0 {
				return boolOf(!negated)
			}
		}
		if seen == unknown {
			return null
		}
		return boolOf(negated && seen != unlike)
	}
}

func like(subject evaluator, pattern *likePattern, negated bool) evaluator {
	return func(m *mq.Message) value {
		switch v := subject(m); v.kind {
		case nullKind:
			return null
		case stringKind:
			return boolOf(pattern.matches(v.text) != negated)
		case idKind:
			id, alias := v.id()
			digits := hex.EncodeToString([]byte(id))
			found := pattern.matches("ID:"+digits) || pattern.matches("ID:"+strings.ToUpper(digits)) ||
				pattern.matches(strings.TrimRight(id, "\x00")) || alias != "" && pattern.matches(alias)
			return boolOf(found != negated)
		default:
			return boolOf(false)
		}
	}
}

func isNull(subject evaluator, negated bool) evaluator {
	return func(m *mq.Message) value { return boolOf((subject(m).kind == nullKind) != negated) }
}

// arithmetic works from left to right. There is an operator between each two
// operands.
func arithmetic(operands []evaluator, operators []byte) evaluator {
	return func(m *mq.Message) value {
		result := operands[0](m)
		for i, operator := range operators {
			result = calculate(result, operator, operands[i+1](m))
		}
		return result
	}
}
