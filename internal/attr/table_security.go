package attr

// Groups of the object types that security adds.
var (
	serverConn  = []Type{ServerConn}
	accepting   = []Type{ServerConn, Receiver, ClusterReceiver, Server, Requester, AMQPChannel, MQTTChannel} // channels that are dialled
	rule        = []Type{ChannelRule}
	record      = []Type{AuthRecord, EntityAuthority}
	passwordRow = []Type{OSAuthInfo, LDAPAuthInfo}
	ldap        = []Type{LDAPAuthInfo}
	directories = []Type{LDAPAuthInfo, CRLAuthInfo}
)

// maxList bounds a list of users or addresses.
const maxList = 16 << 10

var checkWords = []string{"NONE", "OPTIONAL", "REQUIRED", "REQDADM"}

var securityRows = []Def{
	// The queue manager.
	{ID: ChannelAuth, Keyword: "CHLAUTH", On: qmgr, Kind: Choice, Words: enabledOrNot, Default: Enabled, Guarded: true},
	{ID: ConnectionAuth, Keyword: "CONNAUTH", On: qmgr, Kind: Name, Default: Word("SYSTEM.DEFAULT.AUTHINFO.IDPWOS"), Guarded: true},
	{ID: MaxUserConnections, Keyword: "MAXUCONN", On: qmgr, Min: 1, Max: maxCount, Default: Int(10_000), Guarded: true},
	{ID: KeyRepository, Keyword: "SSLKEYR", On: qmgr, Kind: Text, Max: 256, NoEffect: true},
	{ID: CertificateLabel, Keyword: "CERTLABL", On: append([]Type{QMgr}, allChannels...), Kind: Text, Max: 64, NoEffect: true},

	// Channels.
	{ID: MCAUser, Keyword: "MCAUSER", On: append([]Type{ChannelRule}, allChannels...), Kind: Text, Max: 128, Form: oneUser, Guarded: true},
	{ID: CipherSpec, Keyword: "SSLCIPH", On: allChannels, Kind: Text, Max: 64, Guarded: true},
	{ID: PeerName, Keyword: "SSLPEER", On: append([]Type{ChannelRule}, allChannels...), Kind: Text, Max: 1024, Form: dnPattern, Guarded: true},
	{ID: ClientAuth, Keyword: "SSLCAUTH", On: accepting, Kind: Choice, Words: []string{"REQUIRED", "OPTIONAL"}, Default: Word("REQUIRED"), Guarded: true},
	{ID: SecurityExit, Keyword: "SCYEXIT", On: allChannels, Kind: Text, Max: 1024, Guarded: true, Blocks: true},
	{ID: SecurityExitData, Keyword: "SCYDATA", On: allChannels, Kind: Text, Max: 32, NoEffect: true},
	{ID: MaxInstances, Keyword: "MAXINST", On: serverConn, Max: maxCount, Default: Int(maxCount)},
	{ID: MaxClientInstances, Keyword: "MAXINSTC", On: serverConn, Max: maxCount, Default: Int(maxCount)},
	{ID: SharedConversations, Keyword: "SHARECNV", On: serverConn, Max: maxCount, Default: Int(10), NoEffect: true},
	{ID: MaxMsgLength, Keyword: "MAXMSGL", On: serverConn, Max: 100 << 20, Default: Int(4 << 20), NoEffect: true},
	{ID: ChannelName, Keyword: "CHANNEL", On: conn, Kind: Text, ReadOnly: true},

	// Channel rules. A List has commas between its items.
	{ID: RuleType, Keyword: "TYPE", On: rule, Kind: Choice, Words: []string{"BLOCKUSER", "BLOCKADDR", "SSLPEERMAP", "ADDRESSMAP", "USERMAP", "QMGRMAP"}, Default: Word("BLOCKUSER")},
	{ID: Address, Keyword: "ADDRESS", On: rule, Kind: Text, Max: 256, Form: addressPattern},
	{ID: AddressList, Keyword: "ADDRLIST", On: rule, Kind: List, Max: maxList, Form: addressPattern},
	{ID: UserList, Keyword: "USERLIST", On: rule, Kind: List, Max: maxList, Form: blockedUser},
	{ID: ClientUser, Keyword: "CLNTUSER", On: rule, Kind: Text, Max: 1024, Form: namePattern},
	{ID: PartnerName, Keyword: "QMNAME", On: rule, Kind: Text, Max: MaxNameLength, Form: qmgrPattern},
	{ID: IssuerName, Keyword: "SSLCERTI", On: rule, Kind: Text, Max: 1024, Form: dnPattern},
	{ID: UserSource, Keyword: "USERSRC", On: rule, Kind: Choice, Words: []string{"MAP", "NOACCESS", "CHANNEL"}, Default: Word("MAP")},
	{ID: Warn, Keyword: "WARN", On: rule, Kind: Choice, Words: yesOrNo, Default: No},
	{ID: CheckClient, Keyword: "CHCKCLNT", On: rule, Kind: Choice, Words: []string{"ASQMGR", "REQUIRED", "REQDADM"}, Default: Word("ASQMGR")},

	// Authentication information.
	{ID: AuthType, Keyword: "AUTHTYPE", On: authInfos, Kind: Choice, Words: []string{"IDPWOS", "IDPWLDAP", "CRLLDAP", "OCSP"}, Default: Word("IDPWOS"), ReadOnly: true},
	{ID: CheckClient, Keyword: "CHCKCLNT", On: passwordRow, Kind: Choice, Words: checkWords, Default: Word("OPTIONAL"), Guarded: true},
	{ID: CheckLocal, Keyword: "CHCKLOCL", On: passwordRow, Kind: Choice, Words: checkWords, Default: Word("OPTIONAL"), NoEffect: true},
	{ID: AdoptContext, Keyword: "ADOPTCTX", On: passwordRow, Kind: Choice, Words: yesOrNo, Default: No, Guarded: true},
	{ID: FailureDelay, Keyword: "FAILDLAY", On: passwordRow, Max: 60, Default: Int(1), NoEffect: true},

	// Directories and responders, none of which is ever asked.
	{ID: ConnectionName, Keyword: "CONNAME", On: directories, Kind: Text, Max: 264, NoEffect: true},
	{ID: LDAPUser, Keyword: "LDAPUSER", On: directories, Kind: Text, Max: 256, NoEffect: true},
	{ID: UserBase, Keyword: "BASEDNU", On: ldap, Kind: Text, Max: 1024, NoEffect: true},
	{ID: GroupBase, Keyword: "BASEDNG", On: ldap, Kind: Text, Max: 1024, NoEffect: true},
	{ID: UserClass, Keyword: "CLASSUSR", On: ldap, Kind: Text, Max: 128, NoEffect: true},
	{ID: GroupClass, Keyword: "CLASSGRP", On: ldap, Kind: Text, Max: 128, NoEffect: true},
	{ID: UserField, Keyword: "USRFIELD", On: ldap, Kind: Text, Max: 128, NoEffect: true},
	{ID: GroupField, Keyword: "GRPFIELD", On: ldap, Kind: Text, Max: 128, NoEffect: true},
	{ID: ShortUserField, Keyword: "SHORTUSR", On: ldap, Kind: Text, Max: 128, NoEffect: true},
	{ID: MemberField, Keyword: "FINDGRP", On: ldap, Kind: Text, Max: 128, NoEffect: true},
	{ID: NestedGroups, Keyword: "NESTGRP", On: ldap, Kind: Choice, Words: yesOrNo, Default: No, NoEffect: true},
	{ID: AuthorizationMethod, Keyword: "AUTHORMD", On: ldap, Kind: Choice, Words: []string{"OS", "SEARCHGRP", "SEARCHUSR", "SRCHGRPSN"}, Default: Word("OS"), NoEffect: true},
	{ID: SecureLDAP, Keyword: "SECCOMM", On: ldap, Kind: Choice, Words: []string{"YES", "ANON", "NO"}, Default: No, NoEffect: true},
	{ID: AuthenticationMethod, Keyword: "AUTHENMD", On: []Type{OSAuthInfo}, Kind: Choice, Words: []string{"OS", "PAM"}, Default: Word("OS"), NoEffect: true},
	{ID: ResponderURL, Keyword: "OCSPURL", On: []Type{OCSPAuthInfo}, Kind: Text, Max: 256, NoEffect: true},
	{ID: UserID, Keyword: "USERID", On: []Type{Sender, ClusterSender, Server, Requester, ClientConn}, Kind: Text, Max: 1024, NoEffect: true},

	// Authority records, which are shown by their profile.
	{ID: Entity, Keyword: "ENTITY", On: record, Kind: Text, ReadOnly: true},
	{ID: EntityType, Keyword: "ENTTYPE", On: record, Kind: Choice, Words: []string{"GROUP", "PRINCIPAL"}, Default: Word("GROUP"), ReadOnly: true},
	{ID: ObjectType, Keyword: "OBJTYPE", On: record, Kind: Text, ReadOnly: true},
	{ID: AuthorityList, Keyword: "AUTHLIST", On: record, Kind: List, ReadOnly: true},

	// Users.
	{ID: Groups, Keyword: "GROUPS", On: []Type{User}, Kind: List, ReadOnly: true},
	{ID: HasPassword, Keyword: "HASPWD", On: []Type{User}, Kind: Choice, Words: yesOrNo, Default: No, ReadOnly: true},
	{ID: Connections, Keyword: "CONNS", On: []Type{User}, ReadOnly: true},
}
