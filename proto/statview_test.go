package proto

import "testing"

func TestStatView(t *testing.T) {
	encoded := AppendStat(nil, &Stat{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11})
	r := NewReader(encoded)
	if v := r.StatView(); v.Mzxid() != 2 || v.Version() != 5 || v.DataLength() != 9 || v.NumChildren() != 10 {
		t.Errorf("wrong fields from %x", *v)
	}
	short := NewReader(encoded[1:])
	if v := short.StatView(); short.Err() == nil || *v != (StatView{}) {
		t.Errorf("a short Stat gave %x and error %v", *v, short.Err())
	}
}
