package mq

// Object is what DISPLAY or an inquiry shows of one object.
type Object struct {
	// Attributes are in display order: what names the object comes first.
	Attributes []Attribute
}

// Attribute is one MQSC keyword and its value.
type Attribute struct {
	Keyword string
	Value   string
	Number  bool // Value is a decimal integer
	Flag    bool // MQSC shows Value alone, as in SHARE or NOSHARE
}

// Get returns the value of the attribute with that keyword, or "".
func (o Object) Get(keyword string) string {
	for _, a := range o.Attributes {
		if a.Keyword == keyword {
			return a.Value
		}
	}
	return ""
}
