package fsm

import (
	"raftmq/commands"
	"raftmq/internal/attr"
)

// securityObjects give the user u some of what the generator asks for.
var securityObjects = []string{
	"SET AUTHREC OBJTYPE(QMGR) PRINCIPAL('u') AUTHADD(ALL) CMDSCOPE(*)",
	"SET AUTHREC PROFILE('**') OBJTYPE(QUEUE) GROUP('g') AUTHADD(ALL,CRT) CMDSCOPE(*)",
	"SET AUTHREC PROFILE('**') OBJTYPE(TOPIC) GROUP('g') AUTHADD(ALL,CRT)",
	"SET AUTHREC PROFILE(B) OBJTYPE(QUEUE) GROUP('g') AUTHADD(PUT)",
}

func (g *generator) securityCommand() commands.Command {
	switch g.roll(10) {
	case 0:
		return &commands.SetUser{Verifier: pick(g, "", "hash"), UserChange: commands.UserChange{
			Action: commands.UserAction(g.roll(3)), Name: pick(g, "v", "v", "u"), SetGroups: g.rarely(2), Groups: []string{pick(g, "g", "mqm", "h")},
		}}
	case 1:
		return pick[commands.Command](g, &commands.Refresh{Admin: commands.Admin{Type: attr.Security}}, &commands.Called{Call: "backup"})
	case 4, 5:
		user := pick(g, "u", "u", "v")
		_, serial := g.m.Verifier(user)
		return &commands.SetToken{User: user, Hash: commands.SecretHash{byte(g.roll(3))}, End: g.rarely(3), Password: pick(g, serial, serial, 1)}
	case 2, 3:
		return &commands.SetChannelRule{
			Admin: commands.Admin{Type: attr.ChannelRule, Name: pick(g, "*", "A", "")}, Action: commands.RuleAction(g.roll(5)),
			Settings: pick(g,
				attr.Settings{word(attr.RuleType, "BLOCKUSER"), word(attr.UserList, pick(g, "v", "v,w", ""))},
				attr.Settings{word(attr.RuleType, "ADDRESSMAP"), word(attr.Address, "*"), word(attr.MCAUser, "u")},
				g.settings(attr.ChannelRule)),
		}
	default:
		return &commands.SetAuthority{
			Admin: commands.Admin{Type: attr.AuthRecord, Name: pick(g, g.name(), "**", "A*", "?", "**.**", attr.ClassProfile)},
			Class: pick(g, attr.QueueClass, attr.TopicClass, attr.QMgrClass, ""), Groups: []string{"g"}, Principals: []string{pick(g, "u", "v")},
			Add: pick(g, attr.MayDisplay, attr.MayPut, 0), Remove: attr.Authority(g.roll(1 << 22)), Delete: g.rarely(4), IgnoreState: g.rarely(2),
		}
	}
}
