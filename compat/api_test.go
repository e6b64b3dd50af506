package compat

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"raftmq/internal/frozen"
)

func TestPromisedAPI(t *testing.T) {
	t.Parallel()
	var public []string
	for _, p := range listPackages(t, "./...") {
		if p.Name != "main" && !strings.Contains(p.ImportPath, "/internal/") {
			public = append(public, p.ImportPath)
		}
	}
	exports := map[string]string{}
	for _, p := range listPackages(t, append([]string{"-export"}, public...)...) {
		exports[p.ImportPath] = p.Export
	}
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
	var lines []string
	for _, path := range public {
		p, err := compiled.Import(path)
		ok(t, err)
		for _, name := range p.Scope().Names() {
			if object := p.Scope().Lookup(name); object.Exported() {
				lines = append(lines, declare(p.Name()+"."+name, object)...)
			}
		}
	}
	// Nobody outside the module can call what takes a codec.
	lines = slices.DeleteFunc(lines, func(line string) bool { return strings.Contains(line, "*pack.Codec") })
	frozen.Check(t, "testdata/promised/api.txt", lines)
}

func declare(name string, object types.Object) []string {
	switch object := object.(type) {
	case *types.Const:
		// A limit or a version may rise, but the values of our own types are stored and sent.
		if named, isNamed := object.Type().(*types.Named); isNamed && strings.HasPrefix(named.Obj().Pkg().Path(), modulePrefix) {
			return []string{fmt.Sprintf("%s const %s = %s", name, spell(named), object.Val())}
		}
		return []string{name + " const " + spell(object.Type())}
	case *types.TypeName:
		return declareType(name, object)
	case *types.Var:
		return []string{name + " var " + spell(object.Type())}
	default:
		return []string{name + " " + spell(object.Type())}
	}
}

func declareType(name string, object *types.TypeName) (lines []string) {
	if object.IsAlias() {
		lines = append(lines, name+" = "+spell(types.Unalias(object.Type())))
	}
	switch underlying := object.Type().Underlying().(type) {
	case *types.Struct:
		lines = append(append(lines, name+" type struct"), declareFields(name, underlying)...)
		if types.Comparable(underlying) {
			lines = append(lines, name+" is comparable")
		}
	case *types.Interface:
		// One that users can implement is one line, since a new method would break them.
		if slices.ContainsFunc(slices.Collect(underlying.Methods()), func(m *types.Func) bool { return !m.Exported() }) {
			lines = append(lines, name+" type sealed interface")
		} else if underlying.IsMethodSet() {
			lines = append(lines, fmt.Sprintf("%s type interface of %d methods", name, underlying.NumMethods()))
		} else {
			lines = append(lines, name+" type "+spell(underlying))
		}
	default:
		lines = append(lines, name+" type "+spell(underlying))
	}
	for prefix, receiver := range map[string]types.Type{"": object.Type(), "*": types.NewPointer(object.Type())} {
		for method := range types.NewMethodSet(receiver).Methods() {
			onValue := types.NewMethodSet(object.Type()).Lookup(object.Pkg(), method.Obj().Name()) != nil
			if method.Obj().Exported() && (prefix == "") == onValue {
				lines = append(lines, fmt.Sprintf("%s.%s %smethod %s", name, method.Obj().Name(), prefix, spell(method.Type())))
			}
		}
	}
	return lines
}

func declareFields(name string, s *types.Struct) (lines []string) {
	for i := range s.NumFields() {
		field := s.Field(i)
		if field.Exported() {
			lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s.%s field %s %s", name, field.Name(), spell(field.Type()), s.Tag(i))))
		}
		if inner, isStruct := field.Type().Underlying().(*types.Struct); isStruct && field.Embedded() {
			lines = append(lines, declareFields(name, inner)...)
		}
	}
	return lines
}

// spell leaves out the names of parameters, which no caller depends on.
func spell(typ types.Type) string {
	signature, isFunc := typ.(*types.Signature)
	if !isFunc {
		return types.TypeString(typ, (*types.Package).Name)
	}
	list := func(tuple *types.Tuple, variadic bool) string {
		var words []string
		for v := range tuple.Variables() {
			words = append(words, spell(v.Type()))
		}
		if last := len(words) - 1; variadic {
			words[last] = "..." + strings.TrimPrefix(words[last], "[]")
		}
		return "(" + strings.Join(words, ", ") + ")"
	}
	text := "func"
	for parameter := range signature.TypeParams().TypeParams() {
		text += "[" + spell(parameter) + " " + spell(parameter.Constraint()) + "]"
	}
	return text + list(signature.Params(), signature.Variadic()) + strings.TrimSuffix(" "+list(signature.Results(), false), " ()")
}
