package codec

// Message is a message's sections. Each has been checked, and all but the
// header and properties are left encoded: nil when absent, and pointing into
// the payload.
type Message struct {
	Header     *Header
	Properties *Properties

	// Each of these is a map or a null, without the section's descriptor.
	DeliveryAnnotations, MessageAnnotations, ApplicationProperties, Footer []byte

	Body     []byte     // every body section, with its descriptor
	BodyKind Descriptor // DescData, DescAMQPSequence or DescAMQPValue; zero without a body
}

// ParseMessage splits a whole message into its sections. The body's sections
// must be adjacent and of one kind, and no other may repeat.
func ParseMessage(payload []byte) (Message, error) {
	var m Message
	var seen [DescFooter - DescHeader + 1]bool
	var previous Descriptor
	var fromBody []byte
	d := newDecoder(payload)
	for len(d.rest) > 0 {
		fromSection := d.rest
		section := d.descriptor()
		if section < DescHeader || section > DescFooter {
			d.fail("%v is not a section of a message", section)
			break
		}
		continues := section == previous && (section == DescData || section == DescAMQPSequence)
		if seen[section-DescHeader] && !continues {
			d.fail("a message has a second %v", section)
		}
		seen[section-DescHeader], previous = true, section
		switch section {
		case DescHeader:
			m.Header = new(Header)
			d.fieldsOf(m.Header)
		case DescProperties:
			m.Properties = new(Properties)
			d.fieldsOf(m.Properties)
		case DescDeliveryAnnotations:
			m.DeliveryAnnotations = d.section(section)
		case DescMessageAnnotations:
			m.MessageAnnotations = d.section(section)
		case DescApplicationProperties:
			m.ApplicationProperties = d.section(section)
		case DescFooter:
			m.Footer = d.section(section)
		default:
			if m.BodyKind == 0 {
				m.BodyKind, fromBody = section, fromSection
			} else if m.BodyKind != section {
				d.fail("a body has both %v and %v", m.BodyKind, section)
			}
			d.section(section)
			m.Body = fromBody[:len(fromBody)-len(d.rest)]
		}
	}
	if d.err != nil {
		return Message{}, d.err
	}
	return m, nil
}

// section checks a section's content, and returns it encoded.
func (d *decoder) section(section Descriptor) []byte {
	start := d.rest
	code := d.byte()
	var fits bool
	switch section {
	case DescAMQPValue:
		fits = true
	case DescData:
		fits = code&^wide == codeBinary8
	case DescAMQPSequence:
		fits = code&^wide == codeList8 || code == codeList0
	default:
		fits = code&^wide == codeMap8 || code == codeNull
	}
	if !fits {
		d.fail("%v has format code %#02x", section, code)
	}
	d.skipOf(code)
	return start[:len(start)-len(d.rest)]
}

// Data returns the bytes of a body that is one data section.
func (m *Message) Data() ([]byte, bool) { return m.only(DescData, codeBinary8) }

// Text returns the UTF-8 of a body that is a string value.
func (m *Message) Text() ([]byte, bool) { return m.only(DescAMQPValue, codeString8) }

// Binary returns the bytes of a body that is a binary value.
func (m *Message) Binary() ([]byte, bool) { return m.only(DescAMQPValue, codeBinary8) }

func (m *Message) only(kind Descriptor, narrowCode byte) ([]byte, bool) {
	if m.BodyKind != kind {
		return nil, false
	}
	d := newDecoder(m.Body)
	d.descriptor()
	code := d.byte()
	if code&^wide != narrowCode {
		return nil, false
	}
	content := d.variable(code)
	return content, len(d.rest) == 0
}
