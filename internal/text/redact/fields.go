package redact

import "reflect"

// Fields gives a copy of a value with the secrets masked in each of its texts, however deep it lies. So a new field is
// masked unless somebody decides otherwise. Left alone are maps, strings of a named type, which are codes, and fields
// with the tag mask:"-", which name things.
func Fields[T any](s *Secrets, value T) T {
	s.maskAll(reflect.ValueOf(&value).Elem())
	return value
}

func (s *Secrets) maskAll(v reflect.Value) {
	switch kind := v.Kind(); {
	case v.Type() == reflect.TypeFor[string]():
		v.SetString(s.String(v.String()))
	case kind == reflect.Pointer && !v.IsNil():
		own := reflect.New(v.Type().Elem())
		own.Elem().Set(v.Elem())
		v.Set(own)
		s.maskAll(own.Elem())
	case kind == reflect.Slice && v.Len() > 0:
		v.Set(reflect.AppendSlice(reflect.Zero(v.Type()), v))
		for i := range v.Len() {
			s.maskAll(v.Index(i))
		}
	case kind == reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() && field.Tag.Get("mask") != "-" {
				s.maskAll(value)
			}
		}
	}
}
